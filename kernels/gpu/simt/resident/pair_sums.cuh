// Float64 sums over two resident vectors, in the order of cpu/sums.h.
//
// A quad of threads shares a pair, each with four of the partial sums, and so reads whole sectors.
// The whole wave must call the functions that work on quads.
#pragma once

#include <cstring>

#include "kernels/gpu/resident_launches.h"
#include "kernels/gpu/simt/product.cuh"

namespace akin::kernels::gpu::resident {

struct alignas(16) FourFloats {
  float values[4];
};

__device__ inline uint32_t quad_number() {
  return blockIdx.x * kGroupQuads + threadIdx.x / kQuadThreads;
}

__device__ inline unsigned lowest_bit(RowMask mask) {
  return __ffsll(static_cast<long long>(mask)) - 1;
}

/// Returns the old value. The intrinsic takes only this one type of 64 bits.
template <class T>
__device__ T add_atomically(T* sum, T term) {
  using Word = unsigned long long;
  return static_cast<T>(atomicAdd(reinterpret_cast<Word*>(sum), static_cast<Word>(term)));
}

/// shuffle_xor, for a value of any type.
template <class T>
__device__ T exchange_xor(T value, unsigned distance) {
  int words[sizeof(T) / sizeof(int)];
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (int& word : words) word = shuffle_xor(word, distance);
  memcpy(&value, words, sizeof(T));
  return value;
}

/// Lanes two apart come first, as the partial sums are folded. `combine` must commute.
template <class T, class Combine>
__device__ T reduce_quad(T value, Combine combine) {
  value = combine(value, exchange_xor(value, 2));
  return combine(value, exchange_xor(value, 1));
}

template <class T>
__device__ T sum_of_quad(T value) {
  return reduce_quad(value, [](T a, T b) { return a + b; });
}

/// A vector, or with a factor its place.
struct Operand {
  const float* values;
  double factor = 0;

  __device__ float scaled(float value) const { return static_cast<float>(value * factor); }

  __device__ float operator[](uint32_t dim) const {
    return factor != 0 ? scaled(values[dim]) : values[dim];
  }

  __device__ FourFloats four_at(uint32_t dim) const {
    FourFloats four = *reinterpret_cast<const FourFloats*>(values + dim);
    if (factor == 0) return four;
#pragma unroll
    for (float& value : four.values) value = scaled(value);
    return four;
  }
};

__device__ inline Operand vector_at(const DeviceVectors& vectors, uint32_t number) {
  return {vectors.values + size_t{number} * vectors.stride};
}

/// Calls use(place), where place(vectors, number) gives an operand. The call is compiled apart for
/// vectors that are their own places, so that its loops hold no test of the factor.
template <class Use>
__device__ auto with_places(bool normalised, Use use) {
  if (!normalised) return use([](const DeviceVectors& of, uint32_t i) { return vector_at(of, i); });
  return use([](const DeviceVectors& of, uint32_t i) {
    return Operand{vector_at(of, i).values, unit_factor(of.norms[i])};
  });
}

template <Summand kSummand>
__device__ void add_terms(const Operand& a, const Operand& b, uint32_t dim, double* sums) {
  const FourFloats x = a.four_at(dim);
  const FourFloats y = b.four_at(dim);
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) sums[i] += distance_term<kSummand>(x.values[i], y.values[i]);
}

/// A quad that has no pair passes a length of zero.
template <Summand kSummand>
__device__ double quad_sum(const Operand& a, const Operand& b, uint32_t length) {
  double sums[4] = {};
#pragma unroll 4
  for (uint32_t dim = 4 * quad_lane(); dim < length; dim += kPartialSums)
    add_terms<kSummand>(a, b, dim, sums);
#pragma unroll
  for (double& sum : sums) sum = sum_of_quad(sum);
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

/// The squared distance between two places, by a quad.
__device__ inline double quad_gap(const DeviceVectors& as, uint32_t a, const DeviceVectors& bs,
                                  uint32_t b, bool wanted) {
  return with_places(as.norms != nullptr, [&](auto place) {
    return quad_sum<Summand::kSquaredGap>(place(as, a), place(bs, b), wanted ? as.stride : 0);
  });
}

/// L2, or the cosine if the vectors have norms, by a quad.
__device__ inline double quad_distance(const DeviceVectors& as, uint32_t a, const DeviceVectors& bs,
                                       uint32_t b, bool wanted) {
  const Operand x = vector_at(as, a);
  const Operand y = vector_at(bs, b);
  const uint32_t length = wanted ? as.stride : 0;
  if (as.norms == nullptr)
    return distance_from(Metric::kL2, quad_sum<Summand::kSquaredGap>(x, y, length), 0, 0);
  return distance_from(Metric::kCosine, quad_sum<Summand::kProduct>(x, y, length), as.norms[a],
                       bs.norms[b]);
}

/// By one thread, for kernels whose threads go their own ways.
template <Summand kSummand>
__device__ double thread_sum(const DeviceVectors& vectors, uint32_t a, uint32_t b) {
  double sums[kPartialSums] = {};
  for (uint32_t dim = 0; dim < vectors.stride; dim += kPartialSums) {
#pragma unroll
    for (unsigned i = 0; i < kPartialSums; i += 4)
      add_terms<kSummand>(vector_at(vectors, a), vector_at(vectors, b), dim + i, sums + i);
  }
  return fold(sums);
}

static __global__ void __launch_bounds__(kResidentThreads) measure_gaps(const GapArguments job) {
  const bool wanted = quad_number() < job.count;
  const PointPair pair = job.pairs[wanted ? quad_number() : 0];
  const double square =
      quad_gap(job.vectors, job.a_picks != nullptr ? job.a_picks[pair.a] : pair.a, job.vectors,
               job.b_picks != nullptr ? job.b_picks[pair.b] : pair.b, wanted);
  if (wanted && quad_lane() == 0) job.gaps[quad_number()] = {pair.b, square};
}

}  // namespace akin::kernels::gpu::resident
