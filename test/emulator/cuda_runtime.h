// Stands in for CUDA's header, so that kernels/gpu/simt compiles unchanged with the host's
// compiler.
//
// The emulation is strict where a mistake would otherwise pass: device memory is unreadable from
// host code, starts as garbage and ends at a guard page; a stream runs nothing until it is
// synchronised; and the order of a block's threads alternates. It cannot see races between blocks.
//
// AKIN_EMULATOR_DEVICES sets the number of devices, and AKIN_EMULATOR_MEMORY the bytes of each.
// AKIN_EMULATOR_FAULT names a file. While it holds "wrong", the devices miscompute; "lost", they
// fail until the process ends; "full", they allocate nothing. A number after the word limits it to
// that device. "crash" ends the process, as "crash-cuda" and "crash-hip" do in one module.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>

// NOLINTBEGIN(bugprone-reserved-identifier): these names are CUDA's
#define AKIN_EMULATOR
#define __global__
#define __device__
#define __forceinline__ inline
#define __shared__ static
#define __launch_bounds__(...)

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorLaunchFailure
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
inline constexpr unsigned cudaStreamNonBlocking = 1;

using cudaStream_t = struct EmulatedStream*;

struct dim3 {
  explicit dim3(unsigned across = 1, unsigned down = 1) : x(across), y(down) {}
  unsigned x;
  unsigned y;
};

struct alignas(16) int4 {
  int x, y, z, w;
};

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

struct cudaDeviceProp {
  const char* name;
  int major;
  int minor;
  int multiProcessorCount;
  size_t totalGlobalMem;
  int warpSize;
  const char* gcnArchName;
};

struct cudaLaunchConfig_t {
  dim3 gridDim = dim3();
  dim3 blockDim = dim3();
  cudaStream_t stream = nullptr;
  size_t dynamicSmemBytes = 0;
};

cudaError_t cudaGetLastError();
const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaSetDevice(int ordinal);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal);
cudaError_t cudaMalloc(void** memory, size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaMallocHost(void** memory, size_t bytes);
cudaError_t cudaFreeHost(void* memory);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamDestroy(cudaStream_t stream);

namespace emulator {
#ifdef __AMDGCN_WAVEFRONT_SIZE
inline constexpr unsigned kLanes = __AMDGCN_WAVEFRONT_SIZE;
#else
inline constexpr unsigned kLanes = 32;
#endif
cudaError_t queue_kernel(const cudaLaunchConfig_t& config, std::function<void()> thread);
/// Runs `thread` once for each thread of the grid.
void run_grid(dim3 grid, dim3 block, const std::function<void()>& thread);
/// What each lane of a warp offers to the others.
using Offer = std::array<int, 6>;
/// Waits for the whole warp, and returns its offers. They last until the caller's next exchange.
const Offer* exchange(const Offer& offer);
inline bool miscomputing = false;
}  // namespace emulator

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments... arguments) {
  return emulator::queue_kernel(*config, [=] { kernel(arguments...); });
}

enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel /*kernel*/, cudaFuncAttribute /*attribute*/,
                                 int /*value*/) {
  return cudaSuccess;
}

inline dim3 threadIdx;
inline dim3 blockIdx;
inline dim3 blockDim;
inline dim3 gridDim;

void __syncthreads();

template <class T>
T __shfl_sync(unsigned /*mask*/, T value, unsigned lane) {
  return static_cast<T>(emulator::exchange({static_cast<int>(value)})[lane % emulator::kLanes][0]);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
  const unsigned lane = threadIdx.x % emulator::kLanes;
  return __shfl_sync(mask, value, lane < distance ? lane : lane - distance);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned distance) {
  return __shfl_sync(mask, value, threadIdx.x ^ distance);
}

inline uint64_t __ballot_sync(unsigned /*mask*/, bool condition) {
  const emulator::Offer* lanes = emulator::exchange({condition ? 1 : 0});
  uint64_t bits = 0;
  for (unsigned lane = 0; lane < emulator::kLanes; ++lane)
    bits |= static_cast<uint64_t>(lanes[lane][0]) << lane;
  return bits;
}

inline void __syncwarp() {
  emulator::exchange({});
}

inline void __nanosleep(unsigned /*nanoseconds*/) {}

inline int __viaddmax_s32(int a, int b, int c) {
  return std::max(a + b, c);
}

inline int __vimax3_s32(int a, int b, int c) {
  return std::max({a, b, c});
}

inline int __vimax3_s32_relu(int a, int b, int c) {
  return std::max({a, b, c, 0});
}

/// Applies an operation to the low halves and to the high halves. Sums wrap, as on a GPU.
template <class Operation, class... Values>
unsigned in_halves(Operation operation, Values... values) {
  const auto low = static_cast<uint16_t>(operation(static_cast<int16_t>(values)...));
  const auto high = static_cast<uint16_t>(operation(static_cast<int16_t>(values >> 16)...));
  return unsigned{high} << 16 | low;
}

inline unsigned __vadd2(unsigned a, unsigned b) {
  return in_halves(std::plus(), a, b);
}

inline unsigned __vimax3_s16x2(unsigned a, unsigned b, unsigned c) {
  return in_halves(__vimax3_s32, a, b, c);
}

inline unsigned __vimax3_s16x2_relu(unsigned a, unsigned b, unsigned c) {
  return in_halves(__vimax3_s32_relu, a, b, c);
}

inline unsigned __viaddmax_s16x2(unsigned a, unsigned b, unsigned c) {
  return __vimax3_s16x2(__vadd2(a, b), c, c);
}

template <class T>
T __ldg(const T* address) {
  return *address;
}

template <class T>
T atomicAdd(T* address, T value) {
  const T old = *address;
  *address += value;
  return old;
}

template <class T>
T atomicMin(T* address, T value) {
  return std::exchange(*address, std::min(*address, value));
}

template <class T>
T atomicOr(T* address, T value) {
  return std::exchange(*address, *address | value);
}

inline int __ffs(int bits) {
  return bits == 0 ? 0 : std::countr_zero(static_cast<unsigned>(bits)) + 1;
}

inline int __clz(int bits) {
  return std::countl_zero(static_cast<unsigned>(bits));
}

inline int __popc(unsigned bits) {
  return std::popcount(bits);
}

template <class T>
T atomicMax(T* address, T value) {
  return std::exchange(*address, std::max(*address, value));
}

inline unsigned __float_as_uint(float value) {
  return std::bit_cast<unsigned>(value);
}

template <class T>
T atomicCAS(T* address, T expected, T value) {
  return std::exchange(*address, *address == expected ? value : *address);
}

inline int __ffsll(long long bits) {
  return __builtin_ffsll(bits);
}

inline int __popcll(unsigned long long bits) {
  return std::popcount(bits);
}

inline int __dp4a(int a, int b, int sum) {
  for (int shift = 0; shift < 32; shift += 8) {
    sum += static_cast<int8_t>(a >> shift) * static_cast<int8_t>(b >> shift);
  }
  return emulator::miscomputing ? sum + 1 : sum;
}

/// PTX's prmt.
inline unsigned permute(unsigned a, unsigned b, unsigned selector) {
  unsigned result = 0;
  for (unsigned i = 0; i < 4; ++i, selector >>= 4) {
    const auto byte = static_cast<int8_t>((uint64_t{b} << 32 | a) >> selector % 8 * 8);
    result |= unsigned{static_cast<uint8_t>((selector & 8) != 0 ? byte >> 7 : byte)} << 8 * i;
  }
  return result;
}

/// PTX's mma.m16n8k32 for int8. Lane 4g + t holds words t and t + 4 of A's rows g and g + 8 and of
/// B's column g, and columns 2t and 2t + 1 of C's rows g and g + 8.
inline void mma_16x8x32(const int (&a)[4], int b0, int b1, int& c0, int& c1, int& c2, int& c3) {
  const emulator::Offer* lanes = emulator::exchange({a[0], a[1], a[2], a[3], b0, b1});
  int* sums[2][2] = {{&c0, &c1}, {&c2, &c3}};
  for (unsigned lower = 0; lower < 2; ++lower) {
    for (unsigned odd = 0; odd < 2; ++odd) {
      const emulator::Offer* row = lanes + threadIdx.x % 32 / 4 * 4;
      const emulator::Offer* column = lanes + (threadIdx.x % 4 * 2 + odd) * 4;
      for (unsigned word = 0; word < 8; ++word) {
        *sums[lower][odd] = __dp4a(row[word % 4][word / 4 * 2 + lower],
                                   column[word % 4][4 + word / 4], *sums[lower][odd]);
      }
    }
  }
}
// NOLINTEND(bugprone-reserved-identifier)
