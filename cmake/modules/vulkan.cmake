find_package(Vulkan 1.3 QUIET)
find_program(GLSLC glslc)
if(NOT Vulkan_FOUND OR NOT GLSLC)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS vulkan/*.cpp)
file(GLOB shaders CONFIGURE_DEPENDS vulkan/*.comp)
foreach(shader ${shaders})
  # As the initialiser of an array, which pipelines.cpp includes.
  cmake_path(GET shader STEM name)
  add_custom_command(OUTPUT ${name}.spirv.inc DEPENDS ${shader} DEPFILE ${name}.d
    COMMAND ${GLSLC} --target-env=vulkan1.2 -Werror -mfmt=c -MD -MF ${name}.d ${shader}
      -o ${name}.spirv.inc)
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
