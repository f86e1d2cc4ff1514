// How quantised vectors lie in memory. Index pages and the engine's cache hold these same bytes, so
// a change here is a change of the storage format.
//
// A row x is kept as int8 codes of its offset from a centre: x = centre + scale * codes + error.
// Rows come in blocks of 64. A block starts with five arrays of 64 floats, one for each field of
// RowTerms. The codes follow in steps: a step holds four consecutive dimensions of each row. One
// 4-byte dot-product instruction therefore serves a row, and no kernel sums across lanes.
//
// Coarse codes have four bits, and lie as int8 codes of half as many dimensions would. A byte's low
// nibble is one of its step's first four dimensions, and its high one of the next four. A nibble n
// stands for the code 2n - 15.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__CUDACC__) || defined(__HIP__)
#define AKIN_PORTABLE __host__ __device__ __forceinline__
#else
#define AKIN_PORTABLE __attribute__((always_inline)) inline
#endif

namespace akin::kernels {

inline constexpr uint32_t kBlockRows = 64;
inline constexpr uint32_t kStepDims = 4;
inline constexpr size_t kStepBytes = size_t{kBlockRows} * kStepDims;
/// A strip is the rows whose codes share one cache line of each step. The CPU skips whole strips.
inline constexpr uint32_t kStripRows = 16;
inline constexpr uint32_t kBlockStrips = kBlockRows / kStripRows;

/// The dimensions of 4-bit codes are a multiple of this.
inline constexpr uint32_t kNibbleGroupDims = 32;
inline constexpr int32_t kLargestNibble = 15;

/// What a bound needs to know of a row, besides its codes.
struct RowTerms {
  float scale = 0;
  float code_norm = 0;  ///< |scale * codes|
  float error = 0;      ///< at least |error|; infinite for a row that no bound covers
  float norm = 0;       ///< |x|; zero only for the zero vector
  float along = 0;      ///< the component of x - centre in the centre's direction
};

struct BlockHeader {
  float scale[kBlockRows];
  float code_norm[kBlockRows];
  float error[kBlockRows];
  float norm[kBlockRows];
  float along[kBlockRows];

  AKIN_PORTABLE RowTerms get(size_t row) const {
    return {scale[row], code_norm[row], error[row], norm[row], along[row]};
  }

  void set(uint32_t row, const RowTerms& terms) {
    scale[row] = terms.scale;
    code_norm[row] = terms.code_norm;
    error[row] = terms.error;
    norm[row] = terms.norm;
    along[row] = terms.along;
  }
};

/// How many groups of `each` hold `count`.
AKIN_PORTABLE size_t groups_for(size_t count, size_t each) {
  return (count + each - 1) / each;
}

AKIN_PORTABLE uint32_t steps_for(uint32_t dims) {
  return (dims + kStepDims - 1) / kStepDims;
}

/// The length of a query's codes, which are zero past `dims`.
AKIN_PORTABLE size_t padded_dims(uint32_t dims) {
  return size_t{steps_for(dims)} * kStepDims;
}

AKIN_PORTABLE uint32_t blocks_for(uint32_t rows) {
  return (rows + kBlockRows - 1) / kBlockRows;
}

AKIN_PORTABLE size_t block_bytes(uint32_t dims) {
  return sizeof(BlockHeader) + steps_for(dims) * kStepBytes;
}

/// One bit for each row of a block.
using RowMask = uint64_t;

/// The bits of those rows of a block that exist.
AKIN_PORTABLE RowMask real_rows(uint32_t rows, uint32_t block) {
  const uint32_t rest = rows - block * kBlockRows;
  return rest < kBlockRows ? (RowMask{1} << rest) - 1 : ~RowMask{0};
}

/// Where one dimension of one row lies, from the start of its block.
AKIN_PORTABLE size_t code_offset(uint32_t row, uint32_t dim) {
  return sizeof(BlockHeader) + dim / kStepDims * kStepBytes + size_t{row} * kStepDims +
         dim % kStepDims;
}

}  // namespace akin::kernels
