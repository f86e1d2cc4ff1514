include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  return()
endif()
# CMake is kept from the list, since before 3.27 it does not know targets such as 90a.
set(architectures ${CMAKE_CUDA_ARCHITECTURES})
if(NOT architectures)
  set(architectures $ENV{CUDAARCHS})
endif()
set(CMAKE_CUDA_ARCHITECTURES OFF)
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  message(WARNING "The CUDA module needs nvcc 12 or later, and is not built.")
  return()
endif()

# Machine code runs on later cards of its major version only, and a driver that is older than nvcc
# cannot compile PTX. So each family from Turing to Blackwell that this nvcc knows gets machine
# code, and PTX serves the cards that come after them.
if(NOT architectures)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  foreach(family 75 80 90 100 110 120)
    if(known MATCHES "sm_${family}\n")
      list(APPEND architectures ${family}-real)
    endif()
  endforeach()
  list(APPEND architectures 90-virtual)
endif()
set(targets "")
foreach(architecture ${architectures})
  if(NOT architecture MATCHES "^([0-9]+)([a-z]?)(-real|-virtual)?$")
    message(FATAL_ERROR "List CUDA architectures by number, as in 80-real;90, not ${architecture}.")
  endif()
  set(machine ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
  # Hopper's wgmma needs 90a, which runs on every card that 90 does.
  if(machine STREQUAL 90)
    set(machine 90a)
  endif()
  if(NOT CMAKE_MATCH_3 STREQUAL -virtual)
    list(APPEND targets -gencode=arch=compute_${machine},code=sm_${machine})
  endif()
  if(NOT CMAKE_MATCH_3 STREQUAL -real)
    list(APPEND targets -gencode=arch=compute_${CMAKE_MATCH_1},code=compute_${CMAKE_MATCH_1})
  endif()
endforeach()

# CMake before 3.25.2 does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(simt ${PROJECT_SOURCE_DIR}/kernels/gpu/simt)
add_library(akin-cuda MODULE ${simt}/module.cu)
akin_layer(akin-cuda kernels)
set_target_properties(akin-cuda PROPERTIES CUDA_RUNTIME_LIBRARY Static
  CUDA_VISIBILITY_PRESET hidden)
# No fused multiply-adds, as on the CPU.
target_compile_options(akin-cuda PRIVATE -fmad=false -lineinfo --expt-relaxed-constexpr
  $<$<BOOL:${AKIN_WERROR}>:--Werror=all-warnings>)
set_source_files_properties(${simt}/module.cu PROPERTIES COMPILE_OPTIONS "${targets}")

set(hopper -gencode=arch=compute_90a,code=sm_90a)
find_path(CUTLASS_HEADERS cute/tensor.hpp HINTS ENV CUTLASS_ROOT ${PROJECT_SOURCE_DIR}/build/cutlass
  PATH_SUFFIXES include)
if(hopper IN_LIST targets AND CUTLASS_HEADERS)
  target_sources(akin-cuda PRIVATE ${simt}/filter_wide.cu)
  set_source_files_properties(${simt}/filter_wide.cu PROPERTIES
    COMPILE_OPTIONS ${hopper})
  target_compile_definitions(akin-cuda PRIVATE AKIN_WIDE_FILTER)
  target_include_directories(akin-cuda SYSTEM PRIVATE ${CUTLASS_HEADERS})
elseif(hopper IN_LIST targets)
  message(WARNING "CUTLASS was not found, so Hopper will multiply batches without wgmma.")
endif()
install(TARGETS akin-cuda DESTINATION ${PG_PKGLIBDIR} COMPONENT cuda)
