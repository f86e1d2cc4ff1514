// The GPU runtime behind RAII: errors become exceptions, and handles free themselves.
#pragma once

#include <bit>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "kernels/gpu/vendor.cuh"

namespace akin::kernels::gpu {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or a later call would report this error again
  if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
  throw std::runtime_error(cudaGetErrorString(status));
}

template <auto kDestroy>
struct Destroy {
  template <class T>
  void operator()(T* handle) const {
    kDestroy(handle);
  }
};

class Stream {
 public:
  Stream() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream);
  }

  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), dim3 grid, unsigned threads, Arguments... arguments) {
    cudaLaunchConfig_t config = {};
    config.gridDim = grid;
    config.blockDim = dim3(threads);
    config.stream = get();
    check(cudaLaunchKernelEx(&config, kernel, arguments...));
  }

  void to_device(void* to, const void* from, size_t bytes) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, get()));
  }

  void to_host(void* to, const void* from, size_t bytes) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, get()));
  }

  void zero(void* to, size_t bytes) { check(cudaMemsetAsync(to, 0, bytes, get())); }
  void synchronise() { check(cudaStreamSynchronize(get())); }
  cudaStream_t get() { return stream_.get(); }

 private:
  std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Destroy<cudaStreamDestroy>> stream_;
};

class Event {
 public:
  Event() {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event));
    event_.reset(event);
  }

  void record(Stream& stream) { check(cudaEventRecord(event_.get(), stream.get())); }

  double ms_since(const Event& earlier) const {
    float ms = 0;
    check(cudaEventElapsedTime(&ms, earlier.event_.get(), event_.get()));
    return ms;
  }

 private:
  std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Destroy<cudaEventDestroy>> event_;
};

/// Working memory that is kept between jobs. Growing it drops its contents.
template <cudaError_t (*kAllocate)(void**, size_t), cudaError_t (*kFree)(void*)>
class Scratch {
 public:
  std::byte* reserve(size_t bytes) {
    if (bytes > capacity_) {
      memory_.reset();
      capacity_ = 0;
      void* memory = nullptr;
      const size_t capacity = bytes + bytes / 8;
      check(kAllocate(&memory, capacity));
      memory_.reset(static_cast<std::byte*>(memory));
      capacity_ = capacity;
    }
    return memory_.get();
  }

 private:
  std::unique_ptr<std::byte, Destroy<kFree>> memory_;
  size_t capacity_ = 0;
};

using DeviceScratch = Scratch<cudaMalloc, cudaFree>;
using PinnedScratch = Scratch<cudaMallocHost, cudaFreeHost>;

}  // namespace akin::kernels::gpu
