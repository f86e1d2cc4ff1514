#include "kernels/vulkan/adapter.h"

#include <algorithm>
#include <array>

namespace akin::kernels::vulkan {
namespace {

/// Vulkan does not tell. Too many groups cost little.
constexpr uint32_t kAssumedMultiprocessors = 64;
/// Keeps a launch, which the stream submits alone, under a desktop's watchdog, and under lavapipe's
/// limit of 65,535 turns of all loops.
constexpr uint32_t kMaxColumns = 60000;

struct Features {
  VkPhysicalDeviceVulkan13Features of_1_3{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceVulkan12Features of_1_2{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .pNext = &of_1_3};
  VkPhysicalDeviceFeatures2 base{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                 .pNext = &of_1_2};

  auto needed() {
    return std::array{std::pair(&base.features.shaderInt64, "64-bit integers"),
                      std::pair(&of_1_2.bufferDeviceAddress, "buffer addresses"),
                      std::pair(&of_1_2.scalarBlockLayout, "the scalar block layout"),
                      std::pair(&of_1_3.shaderIntegerDotProduct, "integer dot products"),
                      std::pair(&of_1_3.computeFullSubgroups, "full subgroups")};
  }
};

/// A family for compute alone is preferred, since it does not wait for the display.
void choose_queues(Adapter& adapter) {
  uint32_t count = 0;
  vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, &count, families.data());
  for (uint32_t i = 0; i < count; ++i) {
    const VkQueueFlags flags = families[i].queueFlags;
    if ((flags & VK_QUEUE_COMPUTE_BIT) == 0 ||
        (adapter.queues > 0 && (flags & VK_QUEUE_GRAPHICS_BIT) != 0))
      continue;
    adapter.queue_family = i;
    adapter.queues = std::min(families[i].queueCount, 2U);
  }
  if (adapter.queues == 0) adapter.lacks = "a compute queue";
}

void inspect_shaders(Adapter& adapter) {
  VkPhysicalDeviceVulkan12Properties floats{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceVulkan11Properties subgroups{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, .pNext = &floats};
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                  .pNext = &subgroups};
  vkGetPhysicalDeviceProperties2(adapter.handle, &all);
  Features features;
  vkGetPhysicalDeviceFeatures2(adapter.handle, &features.base);

  for (const auto& [present, name] : features.needed()) {
    if (*present == VK_FALSE) adapter.lacks = name;
  }
  constexpr VkSubgroupFeatureFlags kOperations =
      VK_SUBGROUP_FEATURE_SHUFFLE_BIT | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT;
  if ((subgroups.subgroupSupportedOperations & kOperations) != kOperations)
    adapter.lacks = "subgroup shuffles";
  if (floats.shaderRoundingModeRTEFloat32 == VK_FALSE ||
      floats.shaderSignedZeroInfNanPreserveFloat32 == VK_FALSE) {
    adapter.lacks = "IEEE 754 arithmetic";
  }
  gpu::Properties& properties = adapter.properties;
  if (features.base.features.shaderFloat64 == VK_FALSE ||
      floats.shaderRoundingModeRTEFloat64 == VK_FALSE) {
    properties.missing |= gpu::kFloat64Kernels;
  }
  properties.wave_lanes = subgroups.subgroupSize;
  properties.info.capability += ", subgroups of " + std::to_string(subgroups.subgroupSize);
}

std::pair<int, Adapter> inspect(VkPhysicalDevice handle) {
  VkPhysicalDeviceProperties basics;
  vkGetPhysicalDeviceProperties(handle, &basics);
  Adapter adapter{
      .handle = handle,
      .properties = {.multiprocessors = kAssumedMultiprocessors,
                     .max_columns = kMaxColumns,
                     .missing = gpu::kPackedKernels | gpu::kLocalSearchKernels | gpu::kWideKernels |
                                gpu::kernel_set({gpu::Kernel::kSplitCodes})}};
  DeviceInfo& info = adapter.properties.info;
  adapter.properties.missing |= gpu::kResidentKernels;
  info.name = basics.deviceName;
  info.capability = "Vulkan " + std::to_string(VK_API_VERSION_MAJOR(basics.apiVersion)) + "." +
                    std::to_string(VK_API_VERSION_MINOR(basics.apiVersion));
  info.is_software = basics.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  vkGetPhysicalDeviceMemoryProperties(handle, &adapter.memory);
  for (const VkMemoryHeap& heap :
       std::span(adapter.memory.memoryHeaps, adapter.memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0)
      info.memory_total = std::max(info.memory_total, heap.size);
  }
  choose_queues(adapter);
  if (basics.apiVersion < VK_API_VERSION_1_3) {
    adapter.lacks = "Vulkan 1.3";
  } else {
    inspect_shaders(adapter);
  }
  return {basics.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 0
          : info.is_software                                        ? 2
                                                                    : 1,
          adapter};
}

/// The instance lasts as long as the process.
std::vector<Adapter> find_adapters() {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pApplicationName = "akin",
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  static VkInstance instance = nullptr;
  check(vkCreateInstance(&info, nullptr, &instance));
  uint32_t count = 0;
  check(vkEnumeratePhysicalDevices(instance, &count, nullptr));
  std::vector<VkPhysicalDevice> handles(count);
  check(vkEnumeratePhysicalDevices(instance, &count, handles.data()));

  std::vector<std::pair<int, Adapter>> ranked(count);
  std::ranges::transform(handles, ranked.begin(), inspect);
  std::ranges::stable_sort(ranked, {}, &std::pair<int, Adapter>::first);
  std::vector<Adapter> found(count);
  std::ranges::transform(ranked, found.begin(), &std::pair<int, Adapter>::second);
  return found;
}

}  // namespace

const std::vector<Adapter>& adapters() {
  static const std::vector<Adapter> found = find_adapters();
  return found;
}

Owned<VkDevice> Adapter::open() const {
  if (lacks != nullptr) throw std::runtime_error(std::string("the device lacks ") + lacks);
  Features features;
  for (const auto& [wanted, name] : features.needed()) *wanted = VK_TRUE;
  features.base.features.shaderFloat64 = properties.has(gpu::kFloat64Kernels) ? VK_TRUE : VK_FALSE;
  const float priorities[] = {1, 1};
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family,
                                      .queueCount = queues,
                                      .pQueuePriorities = priorities};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features.base,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue};
  VkDevice device = nullptr;
  check(vkCreateDevice(handle, &info, nullptr, &device));
  return {device, [](VkDevice held) { vkDestroyDevice(held, nullptr); }};
}

}  // namespace akin::kernels::vulkan
