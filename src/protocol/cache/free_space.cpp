#include "src/protocol/cache/free_space.h"

#include <algorithm>
#include <cassert>

namespace akin::protocol {

std::optional<uint64_t> FreeSpace::take(uint64_t bytes) {
  Gap* const end = gaps_ + count_;
  Gap* gap = std::find_if(gaps_, end, [&](const Gap& g) { return g.end - g.first >= bytes; });
  if (gap == end) return std::nullopt;
  const uint64_t offset = gap->first;
  gap->first += bytes;
  if (gap->first == gap->end) erase(gap);
  return offset;
}

void FreeSpace::release(uint64_t offset, uint64_t bytes) {
  Gap* const end = gaps_ + count_;
  Gap* next = std::partition_point(gaps_, end, [&](const Gap& g) { return g.first < offset; });
  const bool joins_previous = next != gaps_ && next[-1].end == offset;
  const bool joins_next = next != end && next->first == offset + bytes;
  if (joins_previous) {
    next[-1].end = joins_next ? next->end : offset + bytes;
    if (joins_next) erase(next);
  } else if (joins_next) {
    next->first = offset;
  } else {
    assert(count_ < std::size(gaps_));
    std::copy_backward(next, end, end + 1);
    *next = {offset, offset + bytes};
    ++count_;
  }
}

void FreeSpace::erase(Gap* gap) {
  std::copy(gap + 1, gaps_ + count_, gap);
  --count_;
}

}  // namespace akin::protocol
