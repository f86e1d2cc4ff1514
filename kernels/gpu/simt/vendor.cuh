// All that differs between CUDA and HIP. The rest of this folder is written against these names.
#pragma once

#if defined(__HIP__) || defined(AKIN_EMULATE_HIP)
#define AKIN_HIP
#include <hip/hip_runtime.h>
#else
#include <cuda_runtime.h>
#endif

#include <cstdint>
#include <string>

/// A name in the vendor's runtime.
#ifdef AKIN_HIP
#define AKIN_RUNTIME(name) hip##name
#else
#define AKIN_RUNTIME(name) cuda##name
#endif

namespace akin::kernels::gpu {

// The whole wave must call the shuffles and synchronise_wave. The functions named "halves" work on
// two signed 16-bit numbers in each register, and wrap.

#ifdef AKIN_HIP

using DeviceProperties = hipDeviceProp_t;
inline constexpr auto kOutOfMemory = hipErrorOutOfMemory;

inline std::string architecture_of(const DeviceProperties& properties) {
  return properties.gcnArchName;
}
inline hipError_t allocate_host(void** memory, size_t bytes) {
  return hipHostMalloc(memory, bytes, 0);
}
inline hipError_t free_host(void* memory) {
  return hipHostFree(memory);
}

template <class Arguments>
hipError_t start(void (*kernel)(Arguments), dim3 grid, unsigned threads, hipStream_t stream,
                 Arguments arguments) {
  hipLaunchKernelGGL(kernel, grid, dim3(threads), 0, stream, arguments);
  return hipGetLastError();
}

/// Of the architecture that is being compiled for. The host asks the device instead.
#ifdef __AMDGCN_WAVEFRONT_SIZE
inline constexpr unsigned kWaveLanes = __AMDGCN_WAVEFRONT_SIZE;
#elif defined(__GFX9__)
inline constexpr unsigned kWaveLanes = 64;
#else
inline constexpr unsigned kWaveLanes = 32;
#endif

template <class T>
__device__ T shuffle(T value, unsigned from_lane) {
  return __shfl(value, from_lane);
}

template <class T>
__device__ T shuffle_up(T value) {
  return __shfl_up(value, 1);
}

template <class T>
__device__ T shuffle_xor(T value, unsigned distance) {
  return __shfl_xor(value, distance);
}

/// A bit for each lane of the wave.
__device__ inline uint64_t lanes_where(bool condition) {
  return __ballot(condition);
}

__device__ inline void synchronise_wave() {
  __threadfence_block();
  __builtin_amdgcn_wave_barrier();
}

__device__ inline void pause_wave() {
  __builtin_amdgcn_s_sleep(8);
}

__device__ inline int dot4(int a, int b, int sum) {
#if defined(__GFX11__) || defined(__GFX12__)  // RDNA3 and RDNA4 have only the form with signs
  return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#else
  return __builtin_amdgcn_sdot4(a, b, sum, false);
#endif
}

__device__ inline int add_max(int a, int b, int c) {
  return a + b > c ? a + b : c;
}
__device__ inline int max3(int a, int b, int c) {
  return add_max(a > b ? a : b, 0, c);
}

__device__ inline int max3_or_zero(int a, int b, int c) {
  return max3(a, b, c > 0 ? c : 0);
}

inline bool has_packed_halves(const DeviceProperties& /*properties*/) {
  return true;
}

/// The compiler turns these into packed instructions.
using Halves = int16_t __attribute__((vector_size(4)));
using UnsignedHalves = uint16_t __attribute__((vector_size(4)));

__device__ inline unsigned add_halves(unsigned a, unsigned b) {
  return __builtin_bit_cast(
      unsigned, __builtin_bit_cast(UnsignedHalves, a) + __builtin_bit_cast(UnsignedHalves, b));
}

__device__ inline unsigned max_halves(unsigned a, unsigned b) {
  const auto x = __builtin_bit_cast(Halves, a);
  const auto y = __builtin_bit_cast(Halves, b);
  return __builtin_bit_cast(unsigned, x > y ? x : y);
}

__device__ inline unsigned add_max_halves(unsigned a, unsigned b, unsigned c) {
  return max_halves(add_halves(a, b), c);
}
__device__ inline unsigned max3_halves(unsigned a, unsigned b, unsigned c) {
  return max_halves(max_halves(a, b), c);
}
__device__ inline unsigned max3_or_zero_halves(unsigned a, unsigned b, unsigned c) {
  return max3_halves(a, b, max_halves(c, 0));
}

/// Byte `which` of each word, sign-extended: a's in the low half, and b's in the high.
__device__ inline unsigned bytes_to_halves(unsigned a, unsigned b, unsigned which) {
  return __builtin_bit_cast(
      unsigned, Halves{static_cast<int8_t>(a >> 8 * which), static_cast<int8_t>(b >> 8 * which)});
}

#else

using DeviceProperties = cudaDeviceProp;
inline constexpr auto kOutOfMemory = cudaErrorMemoryAllocation;

inline std::string architecture_of(const DeviceProperties& properties) {
  return "sm_" + std::to_string(properties.major) + std::to_string(properties.minor);
}
inline cudaError_t allocate_host(void** memory, size_t bytes) {
  return cudaMallocHost(memory, bytes);
}
inline cudaError_t free_host(void* memory) {
  return cudaFreeHost(memory);
}

template <class Arguments>
cudaError_t start(void (*kernel)(Arguments), dim3 grid, unsigned threads, cudaStream_t stream,
                  Arguments arguments) {
  cudaLaunchConfig_t config = {};
  config.gridDim = grid;
  config.blockDim = dim3(threads);
  config.stream = stream;
  return cudaLaunchKernelEx(&config, kernel, arguments);
}

inline constexpr unsigned kWaveLanes = 32;
inline constexpr unsigned kWholeWave = 0xFFFFFFFFU;

template <class T>
__device__ T shuffle(T value, unsigned from_lane) {
  return __shfl_sync(kWholeWave, value, from_lane);
}

template <class T>
__device__ T shuffle_up(T value) {
  return __shfl_up_sync(kWholeWave, value, 1);
}

template <class T>
__device__ T shuffle_xor(T value, unsigned distance) {
  return __shfl_xor_sync(kWholeWave, value, distance);
}

__device__ inline unsigned lanes_where(bool condition) {
  return __ballot_sync(kWholeWave, condition);
}

__device__ inline void synchronise_wave() {
  __syncwarp();
}
/// For a few hundred nanoseconds, in which other waves have the scheduler to themselves.
__device__ inline void pause_wave() {
  __nanosleep(250);
}
__device__ inline int dot4(int a, int b, int sum) {
  return __dp4a(a, b, sum);
}

/// Before Hopper, the halves take twice the instructions of two numbers in 32 bits.
inline bool has_packed_halves(const DeviceProperties& properties) {
  return properties.major >= 9;
}

// DPX: one instruction each on Hopper, and the toolkit's fall-back before it.
__device__ inline int add_max(int a, int b, int c) {
  return __viaddmax_s32(a, b, c);
}
__device__ inline int max3(int a, int b, int c) {
  return __vimax3_s32(a, b, c);
}
__device__ inline int max3_or_zero(int a, int b, int c) {
  return __vimax3_s32_relu(a, b, c);
}
__device__ inline unsigned add_halves(unsigned a, unsigned b) {
  return __vadd2(a, b);
}
__device__ inline unsigned add_max_halves(unsigned a, unsigned b, unsigned c) {
  return __viaddmax_s16x2(a, b, c);
}
__device__ inline unsigned max3_halves(unsigned a, unsigned b, unsigned c) {
  return __vimax3_s16x2(a, b, c);
}
__device__ inline unsigned max3_or_zero_halves(unsigned a, unsigned b, unsigned c) {
  return __vimax3_s16x2_relu(a, b, c);
}

// The emulator has its own of these two, which are written in PTX.
#ifndef AKIN_EMULATOR
/// Unlike __byte_perm, it copies a byte's sign where the selector's nibble has its top bit.
__device__ inline unsigned permute(unsigned a, unsigned b, unsigned selector) {
  unsigned result = 0;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(selector));
  return result;
}
#endif

#if __CUDA_ARCH__ >= 800
/// c += a b, in int8, with the operands spread over the wave as PTX lays down for this shape.
__device__ inline void mma_16x8x32(const int (&a)[4], int b0, int b1, int& c0, int& c1, int& c2,
                                   int& c3) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+r"(c0), "+r"(c1), "+r"(c2), "+r"(c3)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
#endif

#if __CUDA_ARCH__ >= 800 || defined(AKIN_EMULATOR)
#define AKIN_TENSOR_CORES
#endif

__device__ inline unsigned bytes_to_halves(unsigned a, unsigned b, unsigned which) {
  return permute(a, b, 0xC480U + 0x1111U * which);
}

#endif

// A thread that acquires a value sees all that was written before its release, anywhere on the GPU.
#if defined(AKIN_HIP) || defined(AKIN_EMULATOR)
__device__ inline uint32_t load_acquire(const uint32_t* from) {
  return __atomic_load_n(from, __ATOMIC_ACQUIRE);
}
__device__ inline void store_release(uint32_t* to, uint32_t value) {
  __atomic_store_n(to, value, __ATOMIC_RELEASE);
}
#else
__device__ inline uint32_t load_acquire(const uint32_t* from) {
  uint32_t value = 0;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(from) : "memory");
  return value;
}
__device__ inline void store_release(uint32_t* to, uint32_t value) {
  asm volatile("st.release.gpu.global.u32 [%0], %1;" : : "l"(to), "r"(value) : "memory");
}
#endif

/// The other lanes must give zero. After a reduction, unlike a shuffle, nvcc knows that the lanes
/// agree, and needs no checks for divergence in what depends on the value.
__device__ inline uint32_t from_first_lane(uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(kWholeWave, value);
#else
  return shuffle(value, 0);
#endif
}

/// values[which], without the indexing that would move the array out of registers.
template <class T, unsigned kCount>
__device__ T pick(const T (&values)[kCount], unsigned which) {
  T picked = values[0];
#pragma unroll
  for (unsigned i = 1; i < kCount; ++i) picked = i == which ? values[i] : picked;
  return picked;
}

/// The place of the lowest bit that is set, or all ones if none is.
__device__ inline unsigned lowest_bit(unsigned bits) {
  return __ffs(static_cast<int>(bits)) - 1;
}

__device__ inline unsigned wave_lane() {
  return threadIdx.x % kWaveLanes;
}

}  // namespace akin::kernels::gpu
