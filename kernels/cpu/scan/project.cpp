#include "kernels/cpu/scan/project.h"

#include "kernels/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/scan/project.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace akin::kernels::cpu::HWY_NAMESPACE {

// The compiler vectorises these loops, with each target's instruction for pairs of 16-bit products.

int32_t RoundToShorts(const float* HWY_RESTRICT x, const float* HWY_RESTRICT origin, size_t dims,
                      float factor, int16_t* HWY_RESTRICT to) {
  int32_t squares = 0;
  for (size_t i = 0; i < dims; ++i) {
    const float scaled = (x[i] - origin[i]) * factor;
    to[i] = static_cast<int16_t>(static_cast<int32_t>(scaled + (scaled < 0 ? -0.5F : 0.5F)));
    squares += to[i] * to[i];
  }
  return squares;
}

constexpr size_t kTileRows = 4;

template <size_t kVectors>
HWY_INLINE void multiply_tile(const int16_t* matrix, size_t rows, size_t dims,
                              const int16_t* vectors, int32_t* products) {
  int32_t sums[kVectors * kTileRows] = {};
  for (size_t dim = 0; dim < dims / kShortLanes * kShortLanes; ++dim) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kVectors * kTileRows; ++i)
      sums[i] += matrix[i % kTileRows * dims + dim] * vectors[i / kTileRows * dims + dim];
  }
  for (size_t i = 0; i < kVectors * kTileRows; ++i)
    products[i / kTileRows * rows + i % kTileRows] = sums[i];
}

void MultiplyShorts(const int16_t* matrix, size_t rows, size_t dims, const int16_t* vectors,
                    size_t count, int32_t* products) {
  for (size_t row = 0; row < rows; row += kTileRows) {
    size_t i = 0;
    for (; i + 2 <= count; i += 2)
      multiply_tile<2>(matrix + row * dims, rows, dims, vectors + i * dims,
                       products + i * rows + row);
    if (i < count)
      multiply_tile<1>(matrix + row * dims, rows, dims, vectors + i * dims,
                       products + i * rows + row);
  }
}

}  // namespace akin::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace akin::kernels::cpu {

int32_t round_to_shorts(const float* x, const float* origin, size_t dims, float factor,
                        int16_t* to) {
  return AKIN_DISPATCH(RoundToShorts)(x, origin, dims, factor, to);
}

void multiply_shorts(const int16_t* matrix, size_t rows, size_t padded_dims, const int16_t* vectors,
                     size_t count, int32_t* products) {
  AKIN_DISPATCH(MultiplyShorts)(matrix, rows, padded_dims, vectors, count, products);
}

}  // namespace akin::kernels::cpu
#endif
