// A context for the clustering tests.
#pragma once

#include <numeric>

#include "kernels/cpu/device.h"
#include "src/core/clustering/job.h"
#include "src/core/temp_file.h"
#include "test/unit/support.h"

namespace akin::test {

class TestContext final : public ExecutionContext {
 public:
  explicit TestContext(size_t threads = 2) : cpu_(threads) {}

  kernels::Device& device() override { return other != nullptr ? *other : cpu_; }
  kernels::cpu::ThreadPool& threads() override { return cpu_.threads(); }
  void pause() override {}
  bool claim(size_t /*bytes*/) override { return has_memory; }

  kernels::Device* other = nullptr;
  bool has_memory = true;

 private:
  kernels::cpu::CpuDevice cpu_;
};

class MemoryFile final : public TempFile {
 public:
  static std::unique_ptr<TempFile> make() { return std::make_unique<MemoryFile>(); }

  void append(std::span<const std::byte> bytes) override {
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  }
  void read(uint64_t offset, std::span<std::byte> bytes) const override {
    ASSERT_LE(offset + bytes.size(), bytes_.size());
    std::ranges::copy(std::span(bytes_).subspan(offset, bytes.size()), bytes.begin());
  }

 private:
  std::vector<std::byte> bytes_;
};

/// Vectors that lie one after another.
struct Rows {
  std::vector<float> values;
  uint32_t dims;

  size_t size() const { return values.size() / dims; }
  Floats operator[](size_t i) const { return Floats(values).subspan(i * dims, dims); }

  Rows in_order(std::span<const uint32_t> order) const {
    Rows rows{{}, dims};
    for (const uint32_t i : order)
      rows.values.insert(rows.values.end(), (*this)[i].begin(), (*this)[i].end());
    return rows;
  }
};

/// Rows that a job may take: with no negative zero, and under the cosine none that is zero.
inline Rows job_rows(Shape shape, size_t count, uint32_t dims, Metric metric,
                     std::mt19937& random) {
  Rows rows{make_rows(shape, count, dims, random), dims};
  for (float& value : rows.values) value += 0;
  for (size_t i = 0; i < count; ++i) {
    if (metric == Metric::kCosine && l2_norm(rows[i]) == 0) rows.values[i * dims] = 1;
  }
  return rows;
}

inline std::vector<uint32_t> shuffled(size_t count, std::mt19937& random) {
  std::vector<uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  return order;
}

}  // namespace akin::test
