# The Makefile is the front door; this file and its subfolders own all compilation.
cmake_minimum_required(VERSION 4.4)
project(akin VERSION 0.2.0 LANGUAGES CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Akin needs GCC 16 or later, not ${CMAKE_CXX_COMPILER_VERSION}. Name one in CXX.")
endif()

set(PG_CONFIG pg_config CACHE STRING "The pg_config of the PostgreSQL to build for")
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME extension)
option(AKIN_CUDA "Build the CUDA module if nvcc is found" ON)
option(AKIN_HIP "Build the HIP module if hipcc is found" ON)
option(AKIN_VULKAN "Build the Vulkan module if glslc and the Vulkan headers are found" ON)
option(AKIN_TESTS "Build the unit tests and the GPU emulators" OFF)
option(AKIN_WERROR "Treat warnings as errors" OFF)
option(AKIN_ASSERTIONS "Keep assert() in an optimised build" OFF)
set(AKIN_SANITIZE "" CACHE STRING "What to pass to -fsanitize")

# The source of the CUDA and HIP modules, and the headers that it includes, keep to C++20, which is
# the most that nvcc and hipcc know.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_SHARED_MODULE_PREFIX "")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# No contraction: distances and bounds must have the same bits on every processor. The two math
# flags let square roots and selects vectorise, and change no result.
set(cxx_flags -Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno -fno-trapping-math
    -fno-semantic-interposition $<$<BOOL:${AKIN_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>")

# PostgreSQL's Assert() is live whenever the server was built with --enable-cassert.
if(AKIN_ASSERTIONS)
  add_compile_options(-UNDEBUG)
endif()

if(AKIN_SANITIZE)
  set(sanitize -fsanitize=${AKIN_SANITIZE} -fno-sanitize-recover=all)
  # Instrumented, GCC's own <regex> draws this warning.
  add_compile_options(${sanitize} -O1 -g1 -Wno-maybe-uninitialized)
  add_link_options(${sanitize})
endif()

# The builds for several PostgreSQL versions then share all that does not depend on it.
find_program(CCACHE ccache)
if(AKIN_TESTS AND CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_DIR=${PROJECT_SOURCE_DIR}/build/ccache CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fpch-preprocess>)
endif()

include(cmake/Layers.cmake)
include(cmake/PostgreSQL.cmake)
add_subdirectory(kernels)
add_subdirectory(src)
if(AKIN_TESTS)
  add_subdirectory(test)
endif()

add_executable(akin-bench-reference EXCLUDE_FROM_ALL bench/reference.cpp)
target_link_libraries(akin-bench-reference PRIVATE akin_core)

add_executable(akin-tune EXCLUDE_FROM_ALL bench/tune.cpp)
akin_layer(akin-tune bench)
target_link_libraries(akin-tune PRIVATE akin_engine)

# CREATE EXTENSION runs the first release's script and then each update, as contrib's modules do.
file(GLOB scripts CONFIGURE_DEPENDS sql/akin--*.sql)
install(FILES akin.control ${scripts} DESTINATION ${PG_SHAREDIR}/extension)
if(NOT CMAKE_CROSSCOMPILING)
  include(cmake/Packages.cmake)
endif()
