// A segment: up to kMaxSegmentRows rows of one shape, packed for the kernels. Its bytes never
// change once written, and hold no row identities: a row is known by its slot.
//
// It is a header, a table of typed sections, and those sections, in three parts:
//
//   head    a few hundred bytes that an index's manifest repeats, so that they need no reading
//   prefix  the head, and then whatever else the host reads
//   blocks  what a device reads, aligned to 64 bytes
//
// The codec of each kind of row says which sections its segments have.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "src/core/segment/row.h"

namespace akin {

inline constexpr uint32_t kMaxSegmentRows = 16384;

/// Random, and so unique across indexes, databases, rebuilds and standbys.
using SegmentId = std::array<uint32_t, 4>;

SegmentId random_id();

/// Each codec numbers its own, from one.
enum class SectionType : uint32_t {};

struct Section {
  SectionType type = {};
  uint32_t offset = 0;  ///< from the start of the segment
  uint32_t bytes = 0;
};

struct SegmentHeader {
  Shape shape;
  uint32_t rows;  ///< zero for a segment that only holds something that the others need
  uint32_t sections;
  uint32_t head_bytes;
  uint32_t prefix_bytes;
  uint32_t bytes;
};

template <class T>
std::span<const T> view_as(Bytes bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

/// A view of the start of a segment, aligned to eight bytes.
class SegmentHead {
 public:
  explicit SegmentHead(const std::byte* start) : start_(start) {}

  const SegmentHeader& header() const { return *reinterpret_cast<const SegmentHeader*>(start_); }
  Bytes bytes() const { return {start_, header().head_bytes}; }
  std::span<const Section> sections() const {
    return {reinterpret_cast<const Section*>(start_ + sizeof(SegmentHeader)), header().sections};
  }

  /// A section that is absent has no bytes.
  Section section(SectionType type) const {
    const auto found = std::ranges::find(sections(), type, &Section::type);
    return found == sections().end() ? Section{type} : *found;
  }

  /// The section must lie within the bytes that are viewed.
  template <class T>
  std::span<const T> array(SectionType type) const {
    const Section found = section(type);
    return view_as<T>({start_ + found.offset, found.bytes});
  }

 private:
  const std::byte* start_;
};

/// A segment whose prefix is in the host's memory, and whose blocks are in a device's.
struct PlacedSegment {
  Bytes prefix;
  const std::byte* blocks;

  SegmentHead head() const { return SegmentHead(prefix.data()); }
  const SegmentHeader& header() const { return head().header(); }
};

/// Throws unless the condition holds, which a sound segment would ensure.
void require_sound(bool condition);

/// `bytes` start a segment, and cover its head. Throws if that is wrong.
SegmentHead view_head(Bytes bytes);

/// A whole segment where it lies, in the host's memory. Throws if its length or its prefix is
/// wrong.
PlacedSegment view_segment(Bytes bytes);

/// The caller's name for a row that has been removed.
inline constexpr uint64_t kDeadLabel = 0;

struct PackedSegment {
  Shape shape = kNullShape;
  std::vector<std::byte> bytes;
  std::vector<uint64_t> labels;  ///< the caller's name for the row in each slot

  struct SectionSize {
    SectionType type;
    size_t bytes;
  };
  using SectionSizes = std::initializer_list<SectionSize>;

  /// Replaces the bytes by a segment for the shape and the labels, with sections that are all
  /// zeros. Empty ones are left out.
  void lay_out(SectionSizes head, SectionSizes prefix, SectionSizes blocks);

  /// For filling in.
  template <class T>
  std::span<T> array(SectionType type) {
    const Section found = SegmentHead(bytes.data()).section(type);
    return {reinterpret_cast<T*>(bytes.data() + found.offset), found.bytes / sizeof(T)};
  }
};

}  // namespace akin
