# By a command of its own, since CMake's support for HIP does not work with Debian's packages.
find_program(HIPCC hipcc HINTS /opt/rocm/bin)
find_library(HIP_RUNTIME amdhip64 HINTS /opt/rocm/lib)
if(NOT HIPCC OR NOT HIP_RUNTIME)
  return()
endif()

set(hipcc ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${HIPCC})

# Of CDNA2 to CDNA4 and RDNA2 to RDNA4, those that the compiler knows and has a device library for.
if(NOT AKIN_HIP_ARCHITECTURES)
  set(known "")
  foreach(card gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1101 gfx1102 gfx1151 gfx1200 gfx1201)
    execute_process(COMMAND ${hipcc} --offload-arch=${card} "-###" -x hip -c /dev/null
      RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)
    if(NOT failed AND NOT output MATCHES "error:")
      list(APPEND known ${card})
    endif()
  endforeach()
  if(NOT known)
    message(WARNING "hipcc can compile for no card that Akin knows, so the HIP module is not built.")
    return()
  endif()
  set(AKIN_HIP_ARCHITECTURES ${known} CACHE STRING "The AMD GPUs to compile for" FORCE)
endif()
list(TRANSFORM AKIN_HIP_ARCHITECTURES REPLACE ":.*" "" OUTPUT_VARIABLE cards)  # as in gfx90a:xnack-
list(JOIN cards , cards)
list(TRANSFORM AKIN_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
set(source ${CMAKE_CURRENT_SOURCE_DIR}/gpu/simt/module.cu)
# No fused multiply-adds, and correctly rounded roots, as on the CPU.
add_custom_command(OUTPUT hip.o DEPENDS ${source} DEPFILE hip.d COMMAND_EXPAND_LISTS
  COMMAND ${hipcc} -std=c++20 -O3 -fPIC -fvisibility=hidden -DAKIN_HIP_CARDS=${cards}
    -ffp-contract=off -fhip-fp32-correctly-rounded-divide-sqrt -Wall -Wextra
    $<$<BOOL:${AKIN_WERROR}>:-Werror> ${architectures} -I${PROJECT_BINARY_DIR}/layers/akin_kernels
    -include hip/hip_runtime.h -MD -MF hip.d -c ${source} -o hip.o)

add_library(akin-hip MODULE ${CMAKE_CURRENT_BINARY_DIR}/hip.o gpu/amd_cards.cpp)
akin_layer(akin-hip kernels)
set_target_properties(akin-hip PROPERTIES CXX_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(akin-hip PRIVATE ${HIP_RUNTIME})
install(TARGETS akin-hip DESTINATION ${PG_PKGLIBDIR} COMPONENT hip)
