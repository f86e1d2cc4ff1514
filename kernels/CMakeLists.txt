find_package(Threads REQUIRED)
find_path(HIGHWAY_HEADERS hwy/highway.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(akin_kernels STATIC ${sources})
akin_layer(akin_kernels kernels)
target_include_directories(akin_kernels SYSTEM PRIVATE ${HIGHWAY_HEADERS})
target_link_libraries(akin_kernels PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# The instruction sets that are compiled, and chosen among at run time.
set(targets "HWY_AVX3_DL|HWY_AVX2|HWY_SSE4|HWY_NEON|HWY_EMU128|HWY_SCALAR")
target_compile_definitions(akin_kernels PRIVATE
  HWY_WANT_AVX3_DL HWY_COMPILE_ALL_ATTAINABLE "HWY_DISABLED_TARGETS=(~(${targets}))")

include(CheckLanguage)
if(AKIN_CUDA)
  check_language(CUDA)
endif()
if(AKIN_CUDA AND CMAKE_CUDA_COMPILER)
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
  add_library(akin-cuda MODULE gpu/device.cu)
  akin_layer(akin-cuda kernels)
  set_target_properties(akin-cuda PROPERTIES CUDA_RUNTIME_LIBRARY Static
    CUDA_VISIBILITY_PRESET hidden)
  # No fused multiply-adds, as on the CPU.
  target_compile_options(akin-cuda PRIVATE -fmad=false -lineinfo
    $<$<BOOL:${AKIN_WERROR}>:--Werror=all-warnings>)
  install(TARGETS akin-cuda DESTINATION ${PG_PKGLIBDIR})
endif()
