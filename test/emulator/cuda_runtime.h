// Stands in for CUDA's header, so that kernels/gpu compiles unchanged with the host's compiler.
//
// The emulation is strict where a mistake would otherwise pass: device memory is unreadable from
// host code, starts as garbage and ends at a guard page; a stream runs nothing until it is
// synchronised; and the order of a block's threads alternates. It cannot see races between blocks.
//
// AKIN_EMULATOR_DEVICES sets the number of devices, and AKIN_EMULATOR_MEMORY the bytes of each.
// AKIN_EMULATOR_FAULT names a file: while it holds "wrong", the devices miscompute, and while it
// holds "lost", they fail.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>

// NOLINTBEGIN(bugprone-reserved-identifier): these names are CUDA's
#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(...)

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorNotReady,
  cudaErrorLaunchFailure
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
inline constexpr unsigned cudaStreamNonBlocking = 1;

using cudaStream_t = struct EmulatedStream*;
using cudaEvent_t = struct EmulatedEvent*;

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
};

struct cudaLaunchConfig_t {
  dim3 gridDim = dim3();
  dim3 blockDim = dim3();
  cudaStream_t stream = nullptr;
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
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaEventCreate(cudaEvent_t* event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t from, cudaEvent_t to);
cudaError_t cudaEventDestroy(cudaEvent_t event);

namespace emulator {
cudaError_t queue_kernel(const cudaLaunchConfig_t& config, std::function<void()> thread);
/// Runs `thread` once for each thread of the grid.
void run_grid(dim3 grid, dim3 block, const std::function<void()>& thread);
unsigned shuffle(unsigned value, unsigned from_lane);
inline bool miscomputing = false;
}  // namespace emulator

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments... arguments) {
  return emulator::queue_kernel(*config, [=] { kernel(arguments...); });
}

inline dim3 threadIdx;
inline dim3 blockIdx;
inline dim3 blockDim;
inline dim3 gridDim;

void __syncthreads();

template <class T>
T __shfl_sync(unsigned /*mask*/, T value, unsigned lane) {
  return static_cast<T>(emulator::shuffle(static_cast<unsigned>(value), lane));
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
  const unsigned lane = threadIdx.x % 32;
  return __shfl_sync(mask, value, lane < distance ? lane : lane - distance);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned distance) {
  return __shfl_sync(mask, value, threadIdx.x ^ distance);
}

inline void __syncwarp() {
  emulator::shuffle(0, 0);
}

inline int __viaddmax_s32(int a, int b, int c) {
  return std::max(a + b, c);
}

inline int __vimax3_s32(int a, int b, int c) {
  return std::max({a, b, c});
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

inline int __dp4a(int a, int b, int sum) {
  for (int shift = 0; shift < 32; shift += 8) {
    sum += static_cast<int8_t>(a >> shift) * static_cast<int8_t>(b >> shift);
  }
  return emulator::miscomputing ? sum + 1 : sum;
}
// NOLINTEND(bugprone-reserved-identifier)
