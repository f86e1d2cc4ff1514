#include "kernels/gpu/pool.h"

namespace akin::kernels::gpu {
namespace {

constexpr size_t kAlignment = 256;
/// A new slab adds this share to the pool, which bounds the memory that lies unused.
constexpr size_t kGrowthShare = 16;
constexpr size_t kLargestSlab = size_t{256} << 20;

}  // namespace

DeviceBytes Pool::allocate(size_t bytes) {
  bytes = groups_for(std::max<size_t>(bytes, 1), kAlignment) * kAlignment;
  for (Slab& slab : slabs_) {
    for (const auto& [start, end] : slab.gaps) {
      if (end - start >= bytes) return take(slab, start, bytes);
    }
  }
  shrink();
  size_t size = std::max<size_t>(1, std::min(bytes_ / kGrowthShare, kLargestSlab) / bytes) * bytes;
  DeviceBytes memory;
  try {
    memory = source_(size);
  } catch (const std::bad_alloc&) {
    if (size == bytes) throw;
    memory = source_(size = bytes);
  }
  slabs_.push_back({std::move(memory), size, {{0, size}}});
  bytes_ += size;
  return take(slabs_.back(), 0, bytes);
}

DeviceBytes Pool::take(Slab& slab, size_t start, size_t bytes) {
  DeviceBytes taken(slab.memory.get() + start, [this, &slab, start, bytes](std::byte* /*memory*/) {
    give_back(slab, start, start + bytes);
  });
  auto gap = slab.gaps.extract(start);
  gap.key() += bytes;
  if (gap.key() < gap.mapped()) slab.gaps.insert(std::move(gap));
  return taken;
}

void Pool::give_back(Slab& slab, size_t start, size_t end) {
  if (const auto after = slab.gaps.extract(end)) end = after.mapped();
  const auto next = slab.gaps.lower_bound(start);
  if (next != slab.gaps.begin() && std::prev(next)->second == start) start = std::prev(next)->first;
  if (end - start == slab.bytes) shrink();  // this slab is about to be the empty one
  slab.gaps[start] = end;
}

void Pool::shrink() {
  slabs_.remove_if([this](const Slab& slab) {
    if (slab.is_empty()) bytes_ -= slab.bytes;
    return slab.is_empty();
  });
}

}  // namespace akin::kernels::gpu
