#include "kernels/vulkan/buffers.h"

namespace akin::kernels::vulkan {

/// The host reads results from pinned memory, which is slow unless it is cached.
uint32_t Buffers::memory_type(uint32_t allowed, bool pinned) const {
  const VkMemoryPropertyFlags needed =
      pinned ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
             : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  for (const VkMemoryPropertyFlags wanted :
       {pinned ? needed | VK_MEMORY_PROPERTY_HOST_CACHED_BIT : needed, needed}) {
    for (uint32_t type = 0; type < adapter_.memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) != 0 &&
          (adapter_.memory.memoryTypes[type].propertyFlags & wanted) == wanted)
        return type;
    }
  }
  throw std::runtime_error("the device has no suitable memory");
}

DeviceBytes Buffers::allocate(size_t bytes, bool pinned) {
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (!pinned)
    usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  Buffer made;
  made.buffer =
      create(device_, vkCreateBuffer, vkDestroyBuffer,
             {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = usage});
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device_, made.buffer.get(), &needs);
  const VkMemoryAllocateFlagsInfo addressed{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                            .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  made.memory = create(device_, vkAllocateMemory, vkFreeMemory,
                       {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                        .pNext = pinned ? nullptr : &addressed,
                        .allocationSize = needs.size,
                        .memoryTypeIndex = memory_type(needs.memoryTypeBits, pinned)});
  check(vkBindBufferMemory(device_, made.buffer.get(), made.memory.get(), 0));

  void* address = nullptr;
  if (pinned) {
    check(vkMapMemory(device_, made.memory.get(), 0, VK_WHOLE_SIZE, 0, &address));
  } else {
    const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                         .buffer = made.buffer.get()};
    address = reinterpret_cast<void*>(vkGetBufferDeviceAddress(device_, &info));
  }
  auto* first = static_cast<std::byte*>(address);
  buffers_.emplace(std::pair(pinned, first), std::move(made));
  return {first, [this, pinned](std::byte* held) { buffers_.erase({pinned, held}); }};
}

std::pair<VkBuffer, VkDeviceSize> Buffers::find(const std::byte* address, bool pinned) const {
  const auto& [start, found] = *std::prev(buffers_.upper_bound({pinned, address}));
  return {found.buffer.get(), address - start.second};
}

}  // namespace akin::kernels::vulkan
