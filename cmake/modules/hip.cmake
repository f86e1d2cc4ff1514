# By a command of its own, since CMake's support for HIP does not work with Debian's packages.
find_program(HIPCC hipcc HINTS /opt/rocm/bin)
find_library(HIP_RUNTIME amdhip64 HINTS /opt/rocm/lib)
if(NOT HIPCC OR NOT HIP_RUNTIME)
  return()
endif()

set(AKIN_HIP_ARCHITECTURES gfx90a gfx1030 CACHE STRING "The AMD GPUs to compile for")
list(TRANSFORM AKIN_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
set(source ${CMAKE_CURRENT_SOURCE_DIR}/gpu/simt/module.cu)
# No fused multiply-adds, and correctly rounded roots, as on the CPU.
add_custom_command(OUTPUT hip.o DEPENDS ${source} DEPFILE hip.d COMMAND_EXPAND_LISTS
  COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${HIPCC} -std=c++20 -O3 -fPIC -fvisibility=hidden
    -ffp-contract=off -fhip-fp32-correctly-rounded-divide-sqrt -Wall -Wextra
    $<$<BOOL:${AKIN_WERROR}>:-Werror> ${architectures} -I${PROJECT_BINARY_DIR}/layers/akin_kernels
    -include hip/hip_runtime.h -MD -MF hip.d -c ${source} -o hip.o)

add_library(akin-hip MODULE ${CMAKE_CURRENT_BINARY_DIR}/hip.o)
set_target_properties(akin-hip PROPERTIES LINKER_LANGUAGE CXX INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(akin-hip PRIVATE ${HIP_RUNTIME})
install(TARGETS akin-hip DESTINATION ${PG_PKGLIBDIR} COMPONENT hip)
