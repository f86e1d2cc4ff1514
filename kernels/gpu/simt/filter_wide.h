// The wide filter is compiled by itself, for Hopper alone, and only if the build finds CUTLASS.
#pragma once

#include <stdexcept>

#include "kernels/gpu/scan_launches.h"
#include "kernels/gpu/simt/vendor.cuh"

namespace akin::kernels::gpu {

#ifdef AKIN_WIDE_FILTER

inline bool has_wide_filter(const DeviceProperties& properties) {
  return properties.major == 9 && properties.minor == 0;
}

cudaError_t start_wide_filter(bool is_half, dim3 grid, cudaStream_t stream,
                              const FilterArguments& job);

#else

inline bool has_wide_filter(const DeviceProperties& /*properties*/) {
  return false;
}

inline AKIN_RUNTIME(Error_t)
    start_wide_filter(bool /*is_half*/, dim3 /*grid*/, AKIN_RUNTIME(Stream_t) /*stream*/,
                      const FilterArguments& /*job*/) {
  throw std::logic_error("this module has no wide filter");
}

#endif

}  // namespace akin::kernels::gpu
