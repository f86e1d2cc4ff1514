// The Vulkan module. A stream is a command buffer, with a barrier after each command.

#include <utility>

#include "kernels/vulkan/buffers.h"
#include "kernels/vulkan/pipelines.h"

namespace akin::kernels::vulkan {
namespace {

class VulkanStream final : public gpu::Stream {
 public:
  VulkanStream(VkDevice device, uint32_t family, uint32_t queue, const Buffers& buffers,
               Pipelines& pipelines)
      : device_(device),
        buffers_(buffers),
        pipelines_(pipelines),
        pool_(create(
            device, vkCreateCommandPool, vkDestroyCommandPool,
            {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family})),
        finished_(create(device, vkCreateFence, vkDestroyFence,
                         {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO})) {
    vkGetDeviceQueue(device, family, queue, &queue_);
    const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = pool_.get(),
                                           .commandBufferCount = 1};
    check(vkAllocateCommandBuffers(device, &info, &commands_));
  }
  VulkanStream(const VulkanStream&) = delete;
  VulkanStream& operator=(const VulkanStream&) = delete;
  ~VulkanStream() override { vkDeviceWaitIdle(device_); }

  void to_device(std::byte* to, const std::byte* from, size_t bytes) override {
    copy(buffers_.find(to, false), buffers_.find(from, true), bytes);
  }
  void to_host(std::byte* to, const std::byte* from, size_t bytes) override {
    copy(buffers_.find(to, true), buffers_.find(from, false), bytes);
  }
  void within_device(std::byte* to, const std::byte* from, size_t bytes) override {
    copy(buffers_.find(to, false), buffers_.find(from, false), bytes);
  }

  void launch(gpu::Kernel kernel, gpu::Grid grid, std::span<const std::byte> arguments) override {
    VkPipeline pipeline = pipelines_.of(kernel);
    begin();
    vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdPushConstants(commands_, pipelines_.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                       arguments.size(), arguments.data());
    vkCmdDispatch(commands_, grid.x, grid.y, 1);
    barrier();
    // A driver's watchdog times a whole submission, and each of these may take much of its time.
    if (kernel == gpu::Kernel::kAlignWide) flush();
  }

  void flush() override {
    if (!std::exchange(recording_, false)) return;
    check(vkEndCommandBuffer(commands_));
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands_};
    check(vkQueueSubmit(queue_, 1, &info, finished_.get()));
    running_ = true;
  }

  void synchronise() override {
    flush();
    if (!std::exchange(running_, false)) return;
    VkFence fence = finished_.get();
    check(vkWaitForFences(device_, 1, &fence, VK_TRUE, UINT64_MAX));
    check(vkResetFences(device_, 1, &fence));
  }

 private:
  using Place = std::pair<VkBuffer, VkDeviceSize>;

  void begin() {
    if (recording_) return;
    synchronise();
    check(vkResetCommandPool(device_, pool_.get(), 0));
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    check(vkBeginCommandBuffer(commands_, &info));
    recording_ = true;
  }

  void barrier() {
    constexpr VkPipelineStageFlags kStages =
        VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    const VkMemoryBarrier all{
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands_, kStages, kStages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all, 0,
                         nullptr, 0, nullptr);
  }

  void copy(Place to, Place from, size_t bytes) {
    begin();
    const VkBufferCopy region{from.second, to.second, bytes};
    vkCmdCopyBuffer(commands_, from.first, to.first, 1, &region);
    barrier();
  }

  VkDevice device_;
  const Buffers& buffers_;
  Pipelines& pipelines_;
  Owned<VkCommandPool> pool_;
  Owned<VkFence> finished_;
  VkQueue queue_ = nullptr;
  VkCommandBuffer commands_ = nullptr;
  bool recording_ = false;
  bool running_ = false;
};

class VulkanGpu final : public gpu::Gpu {
 public:
  explicit VulkanGpu(const Adapter& adapter)
      : adapter_(adapter),
        device_(adapter.open()),
        buffers_(adapter, device_.get()),
        pipelines_(device_.get(), adapter.properties.wave_lanes) {}

  const gpu::Properties& properties() const override { return adapter_.properties; }
  void activate() override {}
  DeviceBytes allocate(size_t bytes) override { return buffers_.allocate(bytes, false); }
  DeviceBytes allocate_pinned(size_t bytes) override { return buffers_.allocate(bytes, true); }

  std::unique_ptr<gpu::Stream> open_stream() override {
    return std::make_unique<VulkanStream>(device_.get(), adapter_.queue_family,
                                          streams_++ % adapter_.queues, buffers_, pipelines_);
  }

 private:
  const Adapter& adapter_;
  Owned<VkDevice> device_;
  Buffers buffers_;
  Pipelines pipelines_;
  uint32_t streams_ = 0;
};

std::vector<DeviceInfo> discover() {
  std::vector<DeviceInfo> devices;
  for (const Adapter& adapter : adapters()) devices.push_back(adapter.properties.info);
  return devices;
}

std::unique_ptr<gpu::Gpu> open_gpu(int ordinal) {
  return std::make_unique<VulkanGpu>(adapters().at(ordinal));
}

}  // namespace
}  // namespace akin::kernels::vulkan

extern "C" __attribute__((visibility("default"))) const akin::kernels::Backend akin_backend = {
    akin::kernels::kInterfaceVersion, akin::kernels::vulkan::discover,
    akin::kernels::vulkan::open_gpu};
