// The kernels as pipelines, each compiled by the driver when it is first used.
#pragma once

#include <array>

#include "kernels/gpu/launches.h"
#include "kernels/vulkan/handle.h"

namespace akin::kernels::vulkan {

class Pipelines {
 public:
  Pipelines(VkDevice device, uint32_t subgroup_size);

  VkPipeline of(gpu::Kernel kernel);
  /// Of all: push constants, and nothing else.
  VkPipelineLayout layout() const { return layout_.get(); }

 private:
  VkDevice device_;
  uint32_t subgroup_size_;
  Owned<VkPipelineLayout> layout_;
  std::array<Owned<VkPipeline>, static_cast<size_t>(gpu::Kernel::kCount)> pipelines_;
};

}  // namespace akin::kernels::vulkan
