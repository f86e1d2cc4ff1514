// Stands in for HIP's header, over the same emulator, with waves of __AMDGCN_WAVEFRONT_SIZE lanes.
#pragma once

#include <stdexcept>

#include "cuda_runtime.h"

// NOLINTBEGIN(bugprone-reserved-identifier): these names are HIP's
#define hipError_t cudaError_t
#define hipSuccess cudaSuccess
#define hipGetLastError cudaGetLastError
#define hipGetErrorString cudaGetErrorString
#define hipGetDeviceCount cudaGetDeviceCount
#define hipGetDeviceProperties cudaGetDeviceProperties
#define hipSetDevice cudaSetDevice
#define hipMalloc cudaMalloc
#define hipFree cudaFree
#define hipMemcpyAsync cudaMemcpyAsync
#define hipMemcpyHostToDevice cudaMemcpyHostToDevice
#define hipMemcpyDeviceToHost cudaMemcpyDeviceToHost
#define hipMemcpyDeviceToDevice cudaMemcpyDeviceToDevice
#define hipStream_t cudaStream_t
#define hipStreamNonBlocking cudaStreamNonBlocking
#define hipStreamCreateWithFlags cudaStreamCreateWithFlags
#define hipStreamSynchronize cudaStreamSynchronize
#define hipStreamDestroy cudaStreamDestroy
#define hipDeviceProp_t cudaDeviceProp
#define hipErrorOutOfMemory cudaErrorMemoryAllocation
#define hipHostMalloc(memory, bytes, flags) cudaMallocHost(memory, bytes)
#define hipHostFree cudaFreeHost
#define __ballot(condition) __ballot_sync(0, condition)
#define __shfl(value, lane) __shfl_sync(0, value, lane)
#define __shfl_up(value, distance) __shfl_up_sync(0, value, distance)
#define __shfl_xor(value, distance) __shfl_xor_sync(0, value, distance)
#define __threadfence_block()
#define __builtin_amdgcn_s_sleep __nanosleep
#define __builtin_amdgcn_wave_barrier __syncwarp
#define __builtin_amdgcn_sdot4(a, b, sum, clamp) __dp4a(a, b, sum)
// NOLINTEND(bugprone-reserved-identifier)

template <class Arguments>
void hipLaunchKernelGGL(void (*kernel)(Arguments), dim3 grid, dim3 block, size_t /*shared_bytes*/,
                        hipStream_t stream, Arguments arguments) {
  const cudaLaunchConfig_t config{grid, block, stream};
  if (cudaLaunchKernelEx(&config, kernel, arguments) != cudaSuccess)
    throw std::runtime_error("invalid launch");
}
