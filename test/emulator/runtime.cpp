// The emulator's host API: devices, memory and streams.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "cuda_runtime.h"

struct EmulatedStream {
  int device;
  std::vector<std::function<void()>> queue;
};

namespace {

constexpr unsigned kMaxThreads = 1024;
constexpr unsigned kMaxGridHeight = 65535;
constexpr size_t kAlignment = 16;
#ifdef AKIN_EMULATE_HIP
constexpr const char* kOwnCrash = "crash-hip";
#else
constexpr const char* kOwnCrash = "crash-cuda";
#endif

struct Allocation {
  int device;
  size_t bytes;
  std::byte* pages;
  size_t page_bytes;  ///< without the guard page
};

/// Devices may be used from several threads, but only one thread runs kernels at a time.
std::mutex mutex;
thread_local int current_device = 0;
std::map<const std::byte*, Allocation> allocations;
std::set<int> lost_devices;

size_t setting(const char* name, size_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : otherwise;
}

size_t device_memory() {
  return setting("AKIN_EMULATOR_MEMORY", size_t{1} << 30);
}

int device_count() {
  return static_cast<int>(setting("AKIN_EMULATOR_DEVICES", 1));
}

std::string fault(int device) {
  std::string kind;
  int only = device;
  if (const char* path = std::getenv("AKIN_EMULATOR_FAULT")) std::ifstream(path) >> kind >> only;
  if (kind == "crash" || kind == kOwnCrash) std::_Exit(EXIT_FAILURE);
  return only == device ? kind : "";
}

size_t round_up(size_t bytes, size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

bool on_device(const void* address, size_t bytes) {
  const auto* start = static_cast<const std::byte*>(address);
  auto after = allocations.upper_bound(start);
  if (after == allocations.begin()) return false;
  const auto& [base, allocation] = *--after;
  return start + bytes <= base + allocation.bytes;
}

void protect(int device, int access) {
  for (const auto& [base, allocation] : allocations) {
    if (allocation.device == device) mprotect(allocation.pages, allocation.page_bytes, access);
  }
}

}  // namespace

cudaError_t cudaGetLastError() {
  return cudaSuccess;
}

const char* cudaGetErrorString(cudaError_t error) {
  constexpr const char* kNames[] = {"no error", "invalid argument", "out of memory",
                                    "invalid configuration argument", "unspecified launch failure"};
  return kNames[error];
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = device_count();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int ordinal) {
  if (ordinal < 0 || ordinal >= device_count()) return cudaErrorInvalidValue;
  current_device = ordinal;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*ordinal*/) {
  *properties = {"GPU emulator", 9, 0, 1, device_memory(), emulator::kLanes, "gfx90a"};
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  const std::lock_guard lock(mutex);
  size_t used = bytes;
  for (const auto& [base, allocation] : allocations) {
    if (allocation.device == current_device) used += allocation.bytes;
  }
  if (used > device_memory() || fault(current_device) == "full") return cudaErrorMemoryAllocation;

  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t page_bytes = round_up(bytes, page);
  void* mapped =
      mmap(nullptr, page_bytes + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return cudaErrorMemoryAllocation;
  std::memset(mapped, 0xA5, page_bytes);
  mprotect(mapped, page_bytes + page, PROT_NONE);
  auto* pages = static_cast<std::byte*>(mapped);
  std::byte* base = pages + page_bytes - round_up(bytes, kAlignment);
  allocations[base] = {current_device, bytes, pages, page_bytes};
  *memory = base;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  const std::lock_guard lock(mutex);
  const auto freed = allocations.extract(static_cast<std::byte*>(memory));
  if (freed.empty()) return cudaErrorInvalidValue;
  munmap(freed.mapped().pages, freed.mapped().page_bytes + sysconf(_SC_PAGESIZE));
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) {
  *memory = std::malloc(bytes);
  return *memory != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFreeHost(void* memory) {
  std::free(memory);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const std::lock_guard lock(mutex);
  if (on_device(to, bytes) == (kind == cudaMemcpyDeviceToHost) ||
      on_device(from, bytes) == (kind == cudaMemcpyHostToDevice)) {
    return cudaErrorInvalidValue;
  }
  stream->queue.emplace_back([=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

cudaError_t emulator::queue_kernel(const cudaLaunchConfig_t& config, std::function<void()> thread) {
  if (config.stream->device != current_device) return cudaErrorInvalidValue;
  if (config.gridDim.x == 0 || config.gridDim.y == 0 || config.gridDim.y > kMaxGridHeight ||
      config.blockDim.x == 0 || config.blockDim.x > kMaxThreads || config.blockDim.y != 1) {
    return cudaErrorInvalidConfiguration;
  }
  config.stream->queue.emplace_back(
      [config, body = std::move(thread)] { run_grid(config.gridDim, config.blockDim, body); });
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new EmulatedStream{current_device, {}};
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const std::lock_guard lock(mutex);
  const auto queue = std::move(stream->queue);
  stream->queue.clear();
  const std::string kind = fault(stream->device);
  if (kind == "lost") lost_devices.insert(stream->device);
  if (lost_devices.contains(stream->device)) return cudaErrorLaunchFailure;
  emulator::miscomputing = kind == "wrong";
  protect(stream->device, PROT_READ | PROT_WRITE);
  for (const auto& operation : queue) operation();
  protect(stream->device, PROT_NONE);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  delete stream;
  return cudaSuccess;
}
