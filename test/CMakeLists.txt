if(CMAKE_CROSSCOMPILING)
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL)
else()
  find_package(GTest REQUIRED)
endif()

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(akin-tests ${sources} ../src/load/vector_file.cpp)
akin_layer(akin-tests test/unit)
akin_layer(akin-tests src/load)
akin_precompile(akin-tests gtest/gtest.h)
target_link_libraries(akin-tests PRIVATE akin_engine GTest::gtest_main)
# For vulkan_test.cpp, which watches the Vulkan module's calls.
target_link_options(akin-tests PRIVATE LINKER:--export-dynamic-symbol=vk*)
if(CMAKE_CROSSCOMPILING)
  return()
endif()

find_path(BOOST_CONTEXT_HEADERS boost/context/fiber.hpp REQUIRED)
find_library(BOOST_CONTEXT boost_context REQUIRED)

# The source of the CUDA and HIP modules, compiled as C++ against the headers in emulator/.
set(gpu_source ${PROJECT_SOURCE_DIR}/kernels/gpu/simt/module.cu)
set(wide_source ${PROJECT_SOURCE_DIR}/kernels/gpu/simt/filter_wide.cu)
set_source_files_properties(${gpu_source} ${wide_source} PROPERTIES LANGUAGE CXX)
function(akin_emulator name)
  add_library(${name} MODULE ${gpu_source} emulator/runtime.cpp emulator/threads.cpp)
  akin_layer(${name} kernels)
  target_compile_definitions(${name} PRIVATE ${ARGN})
  target_include_directories(${name} PRIVATE emulator)
  target_link_libraries(${name} PRIVATE ${BOOST_CONTEXT})
  # The traps catch overruns of shared arrays, and loads that a GPU would find misaligned.
  target_compile_options(${name} PRIVATE -O2 -fvisibility=hidden -Wno-unknown-pragmas
    -fno-strict-aliasing -fsanitize=bounds,alignment,shift-exponent
    -fsanitize-undefined-trap-on-error)
endfunction()

akin_emulator(akin-emulator AKIN_WIDE_FILTER)
target_sources(akin-emulator PRIVATE ${wide_source})
akin_emulator(akin-emulator-hip32 AKIN_EMULATE_HIP __AMDGCN_WAVEFRONT_SIZE=32)
akin_emulator(akin-emulator-hip64 AKIN_EMULATE_HIP __AMDGCN_WAVEFRONT_SIZE=64)
