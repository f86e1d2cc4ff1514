// A clustering job in the engine, from its first slice to its last.
#pragma once

#include "kernels/cpu/device.h"
#include "src/engine/device_state.h"
#include "src/engine/sliced_job.h"

namespace akin::engine {

class ClusterRun final : ExecutionContext {
 public:
  /// The message's attachment holds the vectors.
  ClusterRun(DeviceState& state, std::shared_ptr<kernels::cpu::CpuDevice> host, ClusterJob job,
             protocol::Message message);
  ~ClusterRun();

  /// Runs a slice.
  protocol::ClusterReply resume();
  /// Leaves the pages of its vectors' file to the kernel, until it reads them again.
  void release_file() const { message_.release_file(); }

 private:
  kernels::Device& device() override { return *device_; }
  kernels::cpu::ThreadPool& threads() override { return host_->threads(); }
  void pause() override { slices_.pause(); }
  bool claim(size_t bytes) override;

  DeviceState& state_;
  std::shared_ptr<kernels::Device> device_;  // DeviceState drops a device that fails
  std::shared_ptr<kernels::cpu::CpuDevice> host_;
  ClusterJob job_;
  protocol::Message message_;
  Clustering result_;
  uint64_t claimed_ = 0;
  SlicedJob slices_;  // last, so that it is unwound first
};

}  // namespace akin::engine
