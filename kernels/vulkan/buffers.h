// A device's buffers, known by their addresses: on the device, or in the host's memory if pinned.
#pragma once

#include <map>

#include "kernels/vulkan/adapter.h"

namespace akin::kernels::vulkan {

class Buffers {
 public:
  Buffers(const Adapter& adapter, VkDevice device) : adapter_(adapter), device_(device) {}

  /// The result must not outlive this.
  DeviceBytes allocate(size_t bytes, bool pinned);

  /// The buffer that holds an address, and the offset in it.
  std::pair<VkBuffer, VkDeviceSize> find(const std::byte* address, bool pinned) const;

 private:
  struct Buffer {
    Owned<VkDeviceMemory> memory;
    Owned<VkBuffer> buffer;
  };

  uint32_t memory_type(uint32_t allowed, bool pinned) const;

  const Adapter& adapter_;
  VkDevice device_;
  std::map<std::pair<bool, const std::byte*>, Buffer> buffers_;
};

}  // namespace akin::kernels::vulkan
