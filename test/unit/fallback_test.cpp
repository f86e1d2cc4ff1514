// A GPU that lacks a kernel still gives every answer: the CPU runs the operations that need it.

#include "kernels/gpu/device.h"
#include "kernels/module.h"
#include "kernels/selftest/self_test.h"
#include "test/unit/support.h"

namespace akin::test {
namespace {

namespace gpu = kernels::gpu;
using gpu::Kernel;
using kernels::DeviceBytes;
using kernels::Operation;

class RecordingStream final : public gpu::Stream {
 public:
  RecordingStream(std::unique_ptr<Stream> stream, gpu::KernelSet& launched, gpu::KernelSet broken)
      : stream_(std::move(stream)), launched_(launched), broken_(broken) {}

  void to_device(std::byte* to, const std::byte* from, size_t bytes) override {
    stream_->to_device(to, from, bytes);
  }
  void to_host(std::byte* to, const std::byte* from, size_t bytes) override {
    stream_->to_host(to, from, bytes);
  }
  void within_device(std::byte* to, const std::byte* from, size_t bytes) override {
    stream_->within_device(to, from, bytes);
  }
  void launch(Kernel kernel, gpu::Grid grid, std::span<const std::byte> arguments) override {
    launched_ |= gpu::kernel_set({kernel});
    if ((broken_ & gpu::kernel_set({kernel})) == 0) stream_->launch(kernel, grid, arguments);
  }
  void flush() override { stream_->flush(); }
  void synchronise() override { stream_->synchronise(); }

 private:
  std::unique_ptr<Stream> stream_;
  gpu::KernelSet& launched_;
  gpu::KernelSet broken_;
};

/// The emulator, which denies having some kernels and records those that are launched. The broken
/// ones do nothing.
class PartialGpu final : public gpu::Gpu {
 public:
  PartialGpu(gpu::KernelSet missing, gpu::KernelSet& launched, gpu::KernelSet broken = 0)
      : gpu_(kernels::load_module(beside_tests("akin-emulator.so")).open(0)),
        properties_(gpu_->properties()),
        launched_(launched),
        broken_(broken) {
    properties_.missing = missing;
  }

  const gpu::Properties& properties() const override { return properties_; }
  void activate() override { gpu_->activate(); }
  DeviceBytes allocate(size_t bytes) override { return gpu_->allocate(bytes); }
  DeviceBytes allocate_pinned(size_t bytes) override { return gpu_->allocate_pinned(bytes); }
  std::unique_ptr<gpu::Stream> open_stream() override {
    return std::make_unique<RecordingStream>(gpu_->open_stream(), launched_, broken_);
  }

 private:
  std::unique_ptr<Gpu> gpu_;
  gpu::Properties properties_;
  gpu::KernelSet& launched_;
  gpu::KernelSet broken_;
};

class Fallback : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(beside_tests("akin-emulator.so"))) GTEST_SKIP() << "no emulator";
  }

  gpu::KernelSet launched_ = 0;
};

TEST_F(Fallback, AGpuSaysWhichOperationsItSupports) {
  const gpu::GpuDevice device(std::make_unique<PartialGpu>(
      gpu::kernel_set({Kernel::kNorms, Kernel::kAlignPacked}), launched_));
  for (const Operation operation : kernels::kAllOperations) {
    EXPECT_EQ(device.supports(operation),
              operation != Operation::kMeasure && operation != Operation::kNormalise);
  }
}

TEST_F(Fallback, TheSelfTestReachesEveryKernelThatHasNoCheckOfItsOwn) {
  kernels::self_test(*gpu::make_device(std::make_unique<PartialGpu>(0, launched_)));
  for (uint32_t number = 0; Kernel{number} < Kernel::kCount; ++number)
    EXPECT_NE((launched_ | gpu::kWideKernels) & gpu::kernel_set({Kernel{number}}), 0) << number;
}

TEST_F(Fallback, TheWideFiltersServeOnlyIfBothWork) {
  const kernels::ScanTrial trial{.dims = 8,
                                 .part_rows = {8200, 700},
                                 .selections = std::vector(65, kernels::Selection{3}),
                                 .one_metric = true};
  for (const gpu::KernelSet broken : {gpu::KernelSet{0}, gpu::kernel_set({Kernel::kFilterWide}),
                                      gpu::kernel_set({Kernel::kFilterHalfWide})}) {
    const auto device = gpu::make_device(std::make_unique<PartialGpu>(0, launched_, broken));
    EXPECT_TRUE(kernels::agrees(*device, trial));
    launched_ = 0;
    EXPECT_TRUE(kernels::agrees(*device, trial));
    EXPECT_EQ((launched_ & gpu::kWideKernels) != 0, broken == 0);
    EXPECT_EQ(device->info().capability.contains("failed"), broken != 0);
  }
}

TEST_F(Fallback, PassesTheSelfTestWithoutAnyOneKernel) {
  for (uint32_t number = 0; Kernel{number} < Kernel::kCount; ++number) {
    const gpu::KernelSet missing = gpu::kernel_set({Kernel{number}});
    launched_ = 0;
    const auto device = gpu::make_device(std::make_unique<PartialGpu>(missing, launched_));
    EXPECT_NO_THROW(kernels::self_test(*device)) << number;
    EXPECT_EQ(launched_ & missing, 0) << number;
    EXPECT_NE(launched_, 0) << number;
  }
}

}  // namespace
}  // namespace akin::test
