// What an API must supply for its GPUs: memory, streams and any of the kernels of launches.h. All
// else, from the pool to the tiling of each job, is written once, in this folder.
//
// Running out of memory throws std::bad_alloc. Any other exception means that the GPU is lost.
#pragma once

#include "kernels/device.h"
#include "kernels/gpu/launches.h"

namespace akin::kernels::gpu {

struct Properties {
  DeviceInfo info;
  uint32_t multiprocessors = 1;
  bool splits_codes = false;  ///< its filters read the blocks that kSplitCodes writes
  uint32_t wave_lanes = 32;   ///< threads that run in step and can exchange values
  uint32_t align_waves = 1;   ///< in each group of the alignment kernels
  /// If not zero, the most columns that a wave may align in one launch.
  uint32_t max_columns = 0;
  KernelSet missing = 0;  ///< these are never launched

  bool has(KernelSet kernels) const { return (missing & kernels) == 0; }
};

/// Runs its operations in order, perhaps not before it is synchronised, and beside other streams.
class Stream {
 public:
  virtual ~Stream() = default;

  // The host's side of a copy is pinned memory.
  virtual void to_device(std::byte* to, const std::byte* from, size_t bytes) = 0;
  virtual void to_host(std::byte* to, const std::byte* from, size_t bytes) = 0;
  virtual void within_device(std::byte* to, const std::byte* from, size_t bytes) = 0;

  virtual void launch(Kernel kernel, Grid grid, std::span<const std::byte> arguments) = 0;

  /// Lets the operations so far begin.
  virtual void flush() = 0;
  virtual void synchronise() = 0;
};

class Gpu {
 public:
  virtual ~Gpu() = default;

  virtual const Properties& properties() const = 0;

  /// Called on a thread before any other use there.
  virtual void activate() = 0;

  /// Aligned to at least 16 bytes. Kernels can follow the address, as it is or with an offset.
  virtual DeviceBytes allocate(size_t bytes) = 0;
  virtual DeviceBytes allocate_pinned(size_t bytes) = 0;
  virtual std::unique_ptr<Stream> open_stream() = 0;
};

/// The CPU runs the operations for which the GPU lacks a kernel.
std::unique_ptr<Device> make_device(std::unique_ptr<Gpu> gpu);

/// The gigabytes a second that a copy within the GPU's memory reads and writes, together.
double measure_bandwidth(Gpu& gpu);

}  // namespace akin::kernels::gpu
