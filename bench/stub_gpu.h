// A GPU that does nothing, so that what remains of a scan's time is the host's.
#pragma once

#include <cstring>
#include <random>

#include "kernels/gpu/gpu.h"
#include "kernels/stopwatch.h"

namespace akin {

class StubGpu final : public kernels::gpu::Gpu {
 public:
  /// It answers with rows from all over so many, and adds the time that that takes to `own_ms`.
  StubGpu(uint32_t rows, double& own_ms) : rows_(rows), own_ms_(own_ms) {}

  const kernels::gpu::Properties& properties() const override { return properties_; }
  void activate() override {}
  /// Nothing touches it, so it takes no memory.
  kernels::DeviceBytes allocate(size_t bytes) override {
    return {new std::byte[bytes], std::default_delete<std::byte[]>()};
  }
  kernels::DeviceBytes allocate_pinned(size_t bytes) override { return allocate(bytes); }
  std::unique_ptr<kernels::gpu::Stream> open_stream() override {
    return std::make_unique<Stream>(*this);
  }

 private:
  class Stream final : public kernels::gpu::Stream {
   public:
    explicit Stream(StubGpu& gpu) : gpu_(gpu) {}

    void to_device(std::byte* /*to*/, const std::byte* /*from*/, size_t /*bytes*/) override {}
    void within_device(std::byte* /*to*/, const std::byte* /*from*/, size_t /*bytes*/) override {}
    void flush() override {}
    void synchronise() override {}

    void launch(kernels::gpu::Kernel kernel, kernels::gpu::Grid grid,
                std::span<const std::byte> arguments) override {
      if (kernel != kernels::gpu::Kernel::kTrim) return;
      std::memcpy(&trim_, arguments.data(), sizeof trim_);
      queries_ = grid.x;
    }

    /// The download starts with the queries' states.
    void to_host(std::byte* to, const std::byte* from, size_t /*bytes*/) override {
      const kernels::Stopwatch answering;
      auto* states = reinterpret_cast<kernels::gpu::QueryState*>(to);
      auto* best =
          reinterpret_cast<kernels::Key*>(to + (reinterpret_cast<std::byte*>(trim_.best) - from));
      for (size_t query = 0; query < queries_; ++query) {
        states[query].found = trim_.most;
        for (uint32_t i = 0; i < trim_.most; ++i) {
          *best++ = kernels::make_key(kernels::ordered_bits(static_cast<float>(i)),
                                      gpu_.random_() % gpu_.rows_);
        }
      }
      gpu_.own_ms_ += answering.ms();
    }

   private:
    StubGpu& gpu_;
    kernels::gpu::TrimArguments trim_ = {};
    size_t queries_ = 0;
  };

  kernels::gpu::Properties properties_{.info = {"stub", "", uint64_t{80} << 30},
                                       .missing = kernels::gpu::kWideKernels};
  uint32_t rows_;
  double& own_ms_;
  std::minstd_rand random_;
};

}  // namespace akin
