// A piece of a job on one stream: its arrays in one buffer, with one upload, one download and one
// synchronisation.
#pragma once

#include <algorithm>

#include "kernels/gpu/gpu.h"

namespace akin::kernels::gpu {

/// A stream, and the buffers that it keeps from one piece to the next.
struct Lane {
  struct Buffer {
    DeviceBytes memory;
    size_t bytes = 0;
  };

  Buffer pinned;
  Buffer on_device;
  std::unique_ptr<Stream> stream;
};

template <class T>
struct Slot {
  size_t offset;
  size_t count;
};

/// Declare the inputs, then the outputs, then the scratch space; upload; launch; and download.
class Transfer {
 public:
  Transfer(Gpu& gpu, Lane& lane) : gpu_(gpu), lane_(lane) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  /// fill(values) is called during upload(), and may ask where any slot lies on the device.
  template <class T, class Fill>
  Slot<T> input(size_t count, Fill fill) {
    const Slot<T> slot = output<T>(count);
    input_bytes_ = bytes_;
    fills_.emplace_back([this, slot, fill] { fill(on_host(slot).data()); });
    return slot;
  }

  template <class T>
  Slot<T> input(std::span<const T> values) {
    return input<T>(values.size(), [values](T* to) { std::ranges::copy(values, to); });
  }

  template <class T>
  Slot<T> output(size_t count) {
    const Slot<T> slot = scratch<T>(count);
    mirrored_bytes_ = bytes_;
    return slot;
  }

  template <class T>
  Slot<T> scratch(size_t count) {
    const size_t offset = groups_for(bytes_, kAlignment) * kAlignment;
    bytes_ = offset + count * sizeof(T);
    return {offset, count};
  }

  /// To the transfer's own memory on the device, or else its inputs alone to `destination`.
  void upload(std::byte* destination = nullptr) {
    reserve(lane_.pinned, mirrored_bytes_, &Gpu::allocate_pinned);
    if (destination == nullptr) reserve(lane_.on_device, bytes_, &Gpu::allocate);
    for (const auto& fill : fills_) fill();
    if (input_bytes_ == 0) return;
    lane_.stream->to_device(destination != nullptr ? destination : lane_.on_device.memory.get(),
                            lane_.pinned.memory.get(), input_bytes_);
  }

  /// From elsewhere on the device, after upload().
  template <class T>
  void copy(const std::byte* from, Slot<T> to) {
    lane_.stream->within_device(lane_.on_device.memory.get() + to.offset, from,
                                to.count * sizeof(T));
  }

  template <class Arguments>
  void launch(Kernel kernel, Grid grid, const Arguments& arguments) {
    lane_.stream->launch(kernel, grid, std::as_bytes(std::span(&arguments, 1)));
  }

  /// Of this slot, and of the inputs and outputs after it. They arrive by the synchronisation.
  template <class T>
  void download(Slot<T> first) {
    lane_.stream->to_host(lane_.pinned.memory.get() + first.offset,
                          lane_.on_device.memory.get() + first.offset,
                          mirrored_bytes_ - first.offset);
  }

  /// Fills this slot alone, from other memory of the device.
  void download(Slot<std::byte> slot, const std::byte* source) {
    lane_.stream->to_host(lane_.pinned.memory.get() + slot.offset, source, slot.count);
  }

  template <class T>
  T* on_device(Slot<T> slot) const {
    return reinterpret_cast<T*>(lane_.on_device.memory.get() + slot.offset);
  }

  template <class T>
  std::span<T> on_host(Slot<T> slot) const {
    return {reinterpret_cast<T*>(lane_.pinned.memory.get() + slot.offset), slot.count};
  }

 private:
  static constexpr size_t kAlignment = 256;

  void reserve(Lane::Buffer& buffer, size_t bytes, DeviceBytes (Gpu::*allocate)(size_t)) {
    if (bytes <= buffer.bytes) return;
    buffer = {};
    bytes = groups_for(bytes + bytes / 8, kAlignment) * kAlignment;
    buffer = {(gpu_.*allocate)(bytes), bytes};
  }

  Gpu& gpu_;
  Lane& lane_;
  std::vector<std::function<void()>> fills_;
  size_t input_bytes_ = 0;
  size_t mirrored_bytes_ = 0;
  size_t bytes_ = 0;
};

}  // namespace akin::kernels::gpu
