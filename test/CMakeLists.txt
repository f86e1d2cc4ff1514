if(CMAKE_CROSSCOMPILING)
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL)
else()
  find_package(GTest REQUIRED)
endif()

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(akin-tests ${sources} ../src/load/vector_file.cpp)
akin_layer(akin-tests test/unit)
akin_layer(akin-tests src/load)
target_link_libraries(akin-tests PRIVATE akin_engine GTest::gtest_main)
if(CMAKE_CROSSCOMPILING)
  return()
endif()

find_path(BOOST_CONTEXT_HEADERS boost/context/fiber.hpp REQUIRED)
find_library(BOOST_CONTEXT boost_context REQUIRED)

# The CUDA module's own source, compiled as C++ against emulator/cuda_runtime.h.
set(gpu_source ${PROJECT_SOURCE_DIR}/kernels/gpu/device.cu)
add_library(akin-emulator MODULE ${gpu_source} emulator/runtime.cpp emulator/threads.cpp)
set_source_files_properties(${gpu_source} PROPERTIES LANGUAGE CXX)
akin_layer(akin-emulator kernels)
target_include_directories(akin-emulator PRIVATE emulator)
target_link_libraries(akin-emulator PRIVATE ${BOOST_CONTEXT})
# The traps catch overruns of shared arrays, and loads that a GPU would find misaligned.
target_compile_options(akin-emulator PRIVATE -Wno-unknown-pragmas -fno-strict-aliasing
  -fsanitize=bounds,alignment,shift-exponent -fsanitize-undefined-trap-on-error)
