#include "src/core/segment/segment.h"

#include <sys/random.h>

#include <algorithm>
#include <system_error>

#include "src/core/dense/vector_segment.h"
#include "src/core/error.h"
#include "src/core/sequence/sequence_segment.h"

namespace akin {

SegmentId random_id() {
  SegmentId id;
  if (getrandom(id.data(), sizeof id, 0) != sizeof id) {
    throw std::system_error(errno, std::generic_category(), "could not generate a random id");
  }
  return id;
}

PlacedSegment view_segment(Bytes bytes) {
  const auto require = [](bool condition) {
    if (!condition)
      throw Error(Error::kCorrupt, "a segment of an akin index has an invalid header");
  };
  require(bytes.size() >= sizeof(SegmentHeader));
  const PlacedSegment whole{bytes, nullptr};
  const SegmentHeader& header = whole.header();
  require(is_packed_shape(header.shape) && header.rows >= 1 && header.rows <= kMaxSegmentRows);
  size_t prefix = sequence_prefix_bytes(header.rows);
  if (header.shape.kind == Kind::kDense) {
    require(header.cells <= header.rows && header.axes <= kMaxAxes &&
            bytes.size() == VectorLayout(header).end);
    const std::span ends = cells_of(whole).ends;
    require(ends.empty() || (ends.back() == header.rows && std::ranges::is_sorted(ends)));
    prefix = VectorLayout(header).blocks;
  } else {
    require(bytes.size() >= prefix && std::ranges::is_sorted(lengths_of(whole), std::greater()));
    require(bytes.size() == prefix + sequence_block_bytes(lengths_of(whole)));
  }
  return {bytes.first(prefix), bytes.data() + prefix};
}

}  // namespace akin
