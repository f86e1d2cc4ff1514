include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  return()
endif()
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75 80-real 90)
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  message(WARNING "The CUDA module needs nvcc 12 or later, and is not built.")
  return()
endif()
# CMake before 3.25.2 does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
add_library(akin-cuda MODULE gpu/simt/module.cu)
akin_layer(akin-cuda kernels)
set_target_properties(akin-cuda PROPERTIES CUDA_RUNTIME_LIBRARY Static
  CUDA_VISIBILITY_PRESET hidden)
# No fused multiply-adds, as on the CPU.
target_compile_options(akin-cuda PRIVATE -fmad=false -lineinfo
  $<$<BOOL:${AKIN_WERROR}>:--Werror=all-warnings>)
install(TARGETS akin-cuda DESTINATION ${PG_PKGLIBDIR} COMPONENT cuda)
