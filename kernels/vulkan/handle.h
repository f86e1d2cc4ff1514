// Vulkan's errors as exceptions, and its objects as owners.
#pragma once

#include <vulkan/vulkan.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

namespace akin::kernels::vulkan {

inline void check(VkResult result) {
  switch (result) {
    case VK_SUCCESS:
      return;
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
      throw std::bad_alloc();
    case VK_ERROR_DEVICE_LOST:
      throw std::runtime_error("the Vulkan device was lost");
    case VK_ERROR_INCOMPATIBLE_DRIVER:
    case VK_ERROR_INITIALIZATION_FAILED:
      throw std::runtime_error("no Vulkan driver could be started");
    default:
      throw std::runtime_error("Vulkan error " + std::to_string(result));
  }
}

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

template <class Handle, class Info>
Owned<Handle> create(VkDevice device,
                     VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                     void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*),
                     const Info& info) {
  Handle handle = nullptr;
  check(make(device, &info, nullptr, &handle));
  return {handle, [=](Handle held) { destroy(device, held, nullptr); }};
}

}  // namespace akin::kernels::vulkan
