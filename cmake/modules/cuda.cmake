include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  return()
endif()

# Machine code runs on later cards of its major version only, and a driver that is older than nvcc
# cannot compile PTX. So each family from Turing to Blackwell that this nvcc knows gets machine
# code, and PTX serves the cards that come after them.
if(NOT CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES $ENV{CUDAARCHS}) # which CMake itself reads only in a new folder
endif()
if(NOT CMAKE_CUDA_ARCHITECTURES)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  foreach(family 75 80 90 100 110 120)
    if(known MATCHES "sm_${family}\n")
      list(APPEND CMAKE_CUDA_ARCHITECTURES ${family}-real)
    endif()
  endforeach()
  list(APPEND CMAKE_CUDA_ARCHITECTURES 90-virtual)
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  message(WARNING "The CUDA module needs nvcc 12 or later, and is not built.")
  return()
endif()

function(akin_cuda_library target kind source)
  add_library(${target} ${kind} ${PROJECT_SOURCE_DIR}/kernels/gpu/simt/${source})
  akin_layer(${target} kernels)
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Static
    CUDA_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  # No fused multiply-adds, as on the CPU.
  target_compile_options(${target} PRIVATE -fmad=false -lineinfo --expt-relaxed-constexpr
    $<$<BOOL:${AKIN_WERROR}>:--Werror=all-warnings>)
endfunction()

akin_cuda_library(akin-cuda MODULE module.cu)
install(TARGETS akin-cuda DESTINATION ${PG_PKGLIBDIR} COMPONENT cuda)

if(NOT CMAKE_CUDA_ARCHITECTURES MATCHES "(^|;)90")
  return()
endif()
find_path(CUTLASS_HEADERS cute/tensor.hpp HINTS ENV CUTLASS_ROOT ${PROJECT_SOURCE_DIR}/build/cutlass
  PATH_SUFFIXES include cutlass_library/source/include)
if(NOT CUTLASS_HEADERS)
  message(WARNING "CUTLASS was not found, so Hopper will multiply batches without wgmma.")
  return()
endif()
akin_cuda_library(akin_wide_filter OBJECT filter_wide.cu)
set_target_properties(akin_wide_filter PROPERTIES CUDA_ARCHITECTURES 90a-real)
target_compile_definitions(akin_wide_filter PUBLIC AKIN_WIDE_FILTER)
target_include_directories(akin_wide_filter SYSTEM PRIVATE ${CUTLASS_HEADERS})
target_link_libraries(akin-cuda PRIVATE akin_wide_filter)
