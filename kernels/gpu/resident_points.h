// What the resident jobs on a GPU share: one allocation, the points in it, and their products.
#pragma once

#include "kernels/cpu/thread_pool.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/resident_launches.h"

namespace akin::kernels::gpu {

class GpuPoints : public virtual ResidentPoints {
 public:
  /// Claims and allocates the arrays that the constructors planned. Returns whether it got them.
  bool allocate(const PointSet& points);

  void load(size_t first, std::span<const float> vectors, cpu::ThreadPool& threads) final;

 protected:
  using Finish = GpuDevice::Finish;

  /// The job's products have at most so many rows and columns.
  GpuPoints(GpuDevice& device, const PointSet& points, size_t rows, size_t columns);

  /// `array` is set by allocate().
  template <class T>
  void plan(T*& array, size_t count, bool zeroed = false) {
    arrays_.push_back(
        {[&array](std::byte* at) { array = reinterpret_cast<T*>(at); }, count * sizeof(T), zeroed});
  }
  void plan(DeviceVectors& vectors, size_t count);
  void plan(DeviceCodes& codes, size_t rows);

  /// One round trip. `start` returns what to do with the results.
  void run(const std::function<Finish(Transfer& transfer)>& start) { device_.in_one_piece(start); }

  template <class T>
  void write(T* to, std::span<const T> values) {
    write_bytes(reinterpret_cast<std::byte*>(to), std::as_bytes(values));
  }
  template <class T>
  void read(const T* from, std::span<T> values) {
    read_bytes(reinterpret_cast<const std::byte*>(from), std::as_writable_bytes(values));
  }

  /// Copies whole vectors to the device's stride.
  void pad(std::span<const float> vectors, float* to) const;

  void encode(Transfer& transfer, const DeviceVectors& vectors, const uint32_t* picks,
              const DeviceCodes& codes, size_t first, size_t last) const;

  /// The most rows or columns, in whole tiles, that a product may have against so many of the
  /// other. The results have room for a tile of rows against the constructor's columns, or a tile
  /// of columns against its rows, if the other is no more than kLongestSide.
  size_t rows_against(size_t columns) const;
  size_t columns_against(size_t rows) const;
  static constexpr size_t kLongestSide = size_t{1} << 20;

  /// Into results_. Returns the groups that share a row.
  uint32_t multiply(Transfer& transfer, Kernel kernel, const ProductSide& rows,
                    const ProductSide& columns, float reach = 0) const;

  const Metric metric_;
  const uint32_t dims_;
  const uint32_t stride_;
  const uint32_t count_;
  DeviceVectors vectors_ = {};
  DeviceCodes codes_ = {};
  RowMask* results_ = nullptr;

 private:
  struct Array {
    std::function<void(std::byte*)> place;
    size_t bytes;
    bool zeroed;
  };

  void write_bytes(std::byte* to, std::span<const std::byte> bytes);
  void read_bytes(const std::byte* from, std::span<std::byte> bytes);

  GpuDevice& device_;
  size_t result_bytes_;
  float* centre_ = nullptr;
  std::vector<Array> arrays_;
  DeviceBytes memory_;
};

/// Null if the job's memory is refused.
template <class Job, class Plan>
std::unique_ptr<Job> make_resident(GpuDevice& device, const Plan& plan) {
  auto job = std::make_unique<Job>(device, plan);
  return job->allocate(plan.points) ? std::move(job) : nullptr;
}

}  // namespace akin::kernels::gpu
