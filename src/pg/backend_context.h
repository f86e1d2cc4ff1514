// This backend as an ExecutionContext. Cancelling the query makes a pause throw.
#pragma once

#include "kernels/cpu/device.h"
#include "src/core/execution_context.h"
#include "src/pg/boundary.h"

namespace akin::pg {

class BackendContext final : public ExecutionContext {
 public:
  BackendContext() : cpu_(check_for_interrupts) {}
  /// The other threads never call the server. Only pause() checks for interrupts, since they are
  /// asleep then, and a FATAL error frees memory without unwinding.
  explicit BackendContext(size_t threads) : cpu_(threads) {}

  kernels::Device& device() override { return cpu_; }
  kernels::cpu::ThreadPool& threads() override { return cpu_.threads(); }
  void pause() override { check_for_interrupts(); }

  bool claim(size_t bytes) override {
    return (claimed_ += bytes) <= static_cast<size_t>(std::max(work_mem, maintenance_work_mem))
                                      << 10;
  }

 private:
  kernels::cpu::CpuDevice cpu_;
  size_t claimed_ = 0;
};

}  // namespace akin::pg
