// Prepares a resident job's memory: zeros, and the codes of places, by the scalar quantiser of
// cpu/scan/quantise.h. Codes only give bounds, so they need not have the CPU's bits.
#pragma once

#include "kernels/gpu/simt/resident/pair_sums.cuh"

namespace akin::kernels::gpu::resident {

inline constexpr float kLargestCode = 127;
/// Below this, the reciprocal of a scale could overflow.
inline constexpr float kSmallestCodedOffset = 1e-30F;
/// Covers the rounding of a float32 sum of 16,000 squares.
inline constexpr float kErrorSumSlack = 1.002F;

static __global__ void __launch_bounds__(kResidentThreads) clear_bytes(const ClearArguments job) {
  constexpr size_t kStride = kResidentThreads * sizeof(int4);
  size_t at = size_t{blockIdx.x} * kResidentThreads * kClearedBytes + threadIdx.x * sizeof(int4);
  for (unsigned i = 0; i < kClearedBytes / sizeof(int4) && at < job.bytes; ++i, at += kStride)
    *reinterpret_cast<int4*>(job.start + at) = {};
}

__device__ inline FourFloats offsets_at(const Operand& place, const float* centre, uint32_t dim) {
  FourFloats offsets = place.four_at(dim);
  const FourFloats middle = Operand{centre}.four_at(dim);
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) offsets.values[i] -= middle.values[i];
  return offsets;
}

static __global__ void __launch_bounds__(kResidentThreads) encode_rows(const EncodeArguments job) {
  const uint32_t row = job.first + quad_number();
  const bool real = row < job.last;
  const uint32_t length = real ? job.vectors.stride : 0;
  const uint32_t number = !real ? 0 : job.picks != nullptr ? job.picks[row] : row;
  Operand place = vector_at(job.vectors, number);
  if (job.vectors.norms != nullptr) {
    const double norm = quad_sum<Summand::kProduct>(place, place, length);
    if (real && job.picks == nullptr && quad_lane() == 0) job.vectors.norms[number] = norm;
    place.factor = unit_factor(norm);
  }

  float largest = 0;
  double square = 0;
#pragma unroll 4
  for (uint32_t dim = 4 * quad_lane(); dim < length; dim += kPartialSums) {
    for (const float offset : offsets_at(place, job.centre, dim).values) {
      largest = fmaxf(largest, fabsf(offset));
      square += distance_term<Summand::kProduct>(offset, offset);
    }
  }
  largest = reduce_quad(largest, [](float a, float b) { return fmaxf(a, b); });
  square = sum_of_quad(square);
  const auto norm = static_cast<float>(sqrt(square));
  const bool coded = largest >= kSmallestCodedOffset && norm <= kMaxCoveredNorm;
  const float per_unit = coded ? kLargestCode / largest : 0;

  const uint32_t slabs = groups_for(job.dims, kSlabDims);
  std::byte* tile = job.codes.slabs + size_t{row / kResidentTile} * slabs * kSlabBytes;
  float squared_error = 0;  // in units of one code
#pragma unroll 4
  for (uint32_t dim = 4 * quad_lane(); dim < slabs * kSlabDims; dim += kPartialSums) {
    const FourFloats offsets =
        coded && dim < length ? offsets_at(place, job.centre, dim) : FourFloats{};
    unsigned word = 0;
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) {
      const float scaled = offsets.values[i] * per_unit;
      const float code = rintf(scaled);
      squared_error += (scaled - code) * (scaled - code);
      word |= (static_cast<unsigned>(static_cast<int>(code)) & 0xFFU) << 8 * i;
    }
    auto* slab = reinterpret_cast<unsigned*>(tile + size_t{dim / kSlabDims} * kSlabBytes);
    slab[4 * slab_load(row % kResidentTile, dim % kSlabDims / 16) + quad_lane()] = word;
  }
  squared_error = sum_of_quad(squared_error);

  const float scale = coded ? 1 / per_unit : 0;
  const float error = (coded ? scale * sqrtf(squared_error) : norm) * kErrorSumSlack +
                      2 * kRoundingSlack * norm + kSmallestCodedOffset;
  CodeTerms terms{scale, norm + error, error, static_cast<float>(square)};
  if (norm > kMaxCoveredNorm) terms = {0, kMaxCoveredNorm, INFINITY, 0};
  if (!real) terms = {0, 0, 0, INFINITY};  // never a guess
  if (quad_lane() == 0) job.codes.terms[row] = terms;
}

}  // namespace akin::kernels::gpu::resident
