// A GPU's memory, handed out from slabs. An API's own allocations are slow, and may be few.
#pragma once

#include <list>
#include <map>

#include "kernels/device.h"

namespace akin::kernels::gpu {

class Pool {
 public:
  using Source = std::function<DeviceBytes(size_t bytes)>;

  explicit Pool(Source source) : source_(std::move(source)) {}

  /// The result must not outlive the pool.
  DeviceBytes allocate(size_t bytes);

  /// Gives back the one empty slab that it keeps at hand.
  void shrink();

  /// Of all its slabs.
  size_t bytes() const { return bytes_; }

 private:
  struct Slab {
    DeviceBytes memory;
    size_t bytes;
    std::map<size_t, size_t> gaps;  // from their starts to their ends

    bool is_empty() const {
      return gaps.size() == 1 && gaps.begin()->second - gaps.begin()->first == bytes;
    }
  };

  DeviceBytes take(Slab& slab, size_t start, size_t bytes);
  void give_back(Slab& slab, size_t start, size_t end);

  Source source_;
  std::list<Slab> slabs_;
  size_t bytes_ = 0;
};

}  // namespace akin::kernels::gpu
