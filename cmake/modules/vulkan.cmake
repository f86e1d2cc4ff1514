find_package(Vulkan 1.3 QUIET)
find_program(GLSLC glslc)
if(NOT Vulkan_FOUND OR NOT GLSLC)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS vulkan/*.cpp)
set(generator ${PROJECT_SOURCE_DIR}/cmake/modules/glsl_types.cmake)
set(headers codes.h key.h metric.h bound.h points.h distances.h alignment.h device.h
  gpu/scan_launches.h gpu/launches.h)
list(TRANSFORM headers PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_custom_command(OUTPUT types.glsl formulas.glsl types.inc DEPENDS ${generator} ${headers}
  VERBATIM COMMAND ${CMAKE_COMMAND} "-DHEADERS=${headers}" -DOUTPUT_FOLDER=. -P ${generator})
list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/types.inc)

file(GLOB shaders CONFIGURE_DEPENDS vulkan/*.comp)
foreach(shader ${shaders})
  # As the initialiser of an array, which pipelines.cpp includes.
  cmake_path(GET shader STEM name)
  add_custom_command(OUTPUT ${name}.spirv.inc DEPENDS ${shader} types.glsl DEPFILE ${name}.d
    COMMAND ${GLSLC} --target-env=vulkan1.2 -Werror -mfmt=c -MD -MF ${name}.d ${shader}
      -I ${CMAKE_CURRENT_BINARY_DIR} -o ${name}.spirv.inc)
  list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/${name}.spirv.inc)
endforeach()

add_library(akin-vulkan MODULE ${sources})
akin_layer(akin-vulkan kernels)
set_target_properties(akin-vulkan PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(akin-vulkan PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(akin-vulkan PRIVATE Vulkan::Vulkan)
install(TARGETS akin-vulkan DESTINATION ${PG_PKGLIBDIR} COMPONENT vulkan)
# Vulkan's structs are meant to be filled in part.
target_compile_options(akin-vulkan PRIVATE -Wno-missing-field-initializers)
