#include "src/core/segment.h"

#include <sys/random.h>

#include <algorithm>
#include <system_error>

#include "src/core/error.h"
#include "src/core/sequence_segment.h"
#include "src/core/vector_segment.h"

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
  const auto [shape, rows, centre_id] = whole.header();
  require(is_packed_shape(shape) && rows >= 1 && rows <= kMaxSegmentRows);
  const bool vectors = is_vector_shape(shape);
  const size_t prefix = vectors ? vector_prefix_bytes(shape) : sequence_prefix_bytes(rows);
  require(bytes.size() >= prefix);
  require(vectors || std::ranges::is_sorted(lengths_of(whole), std::greater()));
  require(bytes.size() == prefix + (vectors ? vector_block_bytes(shape, rows)
                                            : sequence_block_bytes(lengths_of(whole))));
  return {bytes.first(prefix), bytes.data() + prefix};
}

}  // namespace akin
