find_package(Threads REQUIRED)
find_path(HIGHWAY_HEADERS hwy/highway.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/kernels/vulkan/")
add_library(akin_kernels STATIC ${sources})
akin_layer(akin_kernels kernels)
akin_precompile(akin_kernels)
target_include_directories(akin_kernels SYSTEM PRIVATE ${HIGHWAY_HEADERS})
target_link_libraries(akin_kernels PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# The instruction sets that are compiled, and chosen among at run time.
set(targets "HWY_AVX3_DL|HWY_AVX2|HWY_SSE4|HWY_NEON|HWY_SCALAR")
# Highway 1.0's emulated vectors take the least of infinities to be finite, so plain scalars serve.
target_compile_definitions(akin_kernels PRIVATE HWY_BROKEN_EMU128=1
  HWY_WANT_AVX3_DL HWY_COMPILE_ALL_ATTAINABLE "HWY_DISABLED_TARGETS=(~(${targets}))")

# Each GPU module is built if its tools are found.
foreach(api CUDA HIP VULKAN)
  if(AKIN_${api})
    string(TOLOWER ${api} name)
    include(${PROJECT_SOURCE_DIR}/cmake/modules/${name}.cmake)
  endif()
endforeach()
