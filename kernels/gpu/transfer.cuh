// A job's arrays in one buffer, so that it takes one upload, one download and one synchronisation.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "kernels/codes.h"
#include "kernels/gpu/runtime.cuh"

namespace akin::kernels::gpu {

/// What a device keeps from one job to the next.
struct Bench {
  Stream stream;
  PinnedScratch host;
  DeviceScratch device;
  unsigned multiprocessors = 1;
};

template <class T>
struct Slot {
  size_t offset;
  size_t count;
};

/// Declare the inputs, then the outputs, then the scratch space; then upload.
class Transfer {
 public:
  explicit Transfer(Bench& bench) : bench_(bench) {}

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
    return input<T>(values.size(),
                    [values](T* to) { std::copy(values.begin(), values.end(), to); });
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

  void upload() {
    host_ = bench_.host.reserve(mirrored_bytes_);
    device_ = bench_.device.reserve(bytes_);
    for (const auto& fill : fills_) fill();
    bench_.stream.to_device(device_, host_, input_bytes_);
  }

  /// Waits for the kernels, and for this slot and the inputs and outputs after it.
  template <class T>
  void download(Slot<T> first) {
    bench_.stream.to_host(host_ + first.offset, device_ + first.offset,
                          mirrored_bytes_ - first.offset);
    bench_.stream.synchronise();
  }

  template <class T>
  T* on_device(Slot<T> slot) const {
    return reinterpret_cast<T*>(device_ + slot.offset);
  }

  template <class T>
  std::span<T> on_host(Slot<T> slot) const {
    return {reinterpret_cast<T*>(host_ + slot.offset), slot.count};
  }

 private:
  static constexpr size_t kAlignment = 256;

  Bench& bench_;
  std::vector<std::function<void()>> fills_;
  size_t input_bytes_ = 0;
  size_t mirrored_bytes_ = 0;
  size_t bytes_ = 0;
  std::byte* host_ = nullptr;
  std::byte* device_ = nullptr;
};

}  // namespace akin::kernels::gpu
