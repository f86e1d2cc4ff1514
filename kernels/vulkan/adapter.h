// The physical devices: what each offers, and opening one.
#pragma once

#include "kernels/gpu/gpu.h"
#include "kernels/vulkan/handle.h"

namespace akin::kernels::vulkan {

struct Adapter {
  VkPhysicalDevice handle = nullptr;
  gpu::Properties properties;
  const char* lacks = nullptr;  ///< something that the shaders need
  uint32_t queue_family = 0;
  uint32_t queues = 0;  ///< one or two
  VkPhysicalDeviceMemoryProperties memory = {};

  Owned<VkDevice> open() const;
};

/// Discrete GPUs first, and software last.
const std::vector<Adapter>& adapters();

}  // namespace akin::kernels::vulkan
