#include "src/core/segment/segment.h"

#include <sys/random.h>

#include <cassert>
#include <cstring>
#include <system_error>

#include "src/core/error.h"
#include "src/core/segment/codec.h"

namespace akin {
namespace {

constexpr size_t kHostAlignment = 8;
constexpr size_t kBlockAlignment = 64;

size_t aligned(size_t offset, size_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

}  // namespace

SegmentId random_id() {
  SegmentId id;
  if (getrandom(id.data(), sizeof id, 0) != sizeof id) {
    throw std::system_error(errno, std::generic_category(), "could not generate a random id");
  }
  return id;
}

void require_sound(bool condition) {
  if (!condition) throw Error(Error::kCorrupt, "a segment of an akin index has an invalid header");
}

SegmentHead view_head(Bytes bytes) {
  require_sound(bytes.size() >= sizeof(SegmentHeader));
  const SegmentHead head(bytes.data());
  const SegmentHeader& header = head.header();
  require_sound(header.rows <= kMaxSegmentRows && header.head_bytes <= bytes.size() &&
                sizeof header + header.sections * sizeof(Section) <= header.head_bytes &&
                header.head_bytes <= header.prefix_bytes && header.prefix_bytes <= header.bytes &&
                header.prefix_bytes % kBlockAlignment == 0);
  for (const Section& section : head.sections()) {
    require_sound(section.offset % kHostAlignment == 0 &&
                  size_t{section.offset} + section.bytes <= header.bytes);
  }
  codec_of(header.shape).check_head(head);
  return head;
}

PlacedSegment view_segment(Bytes bytes) {
  const SegmentHeader& header = view_head(bytes).header();
  require_sound(bytes.size() == header.bytes);
  const PlacedSegment placed{bytes.first(header.prefix_bytes), bytes.data() + header.prefix_bytes};
  codec_of(header.shape).check_prefix(placed.head());
  return placed;
}

void PackedSegment::lay_out(SectionSizes head, SectionSizes prefix, SectionSizes blocks) {
  assert(labels.size() <= kMaxSegmentRows);
  size_t count = 0;
  for (const SectionSizes part : {head, prefix, blocks})
    count += part.size() - std::ranges::count(part, 0, &SectionSize::bytes);

  std::vector<Section> table;
  size_t end = sizeof(SegmentHeader) + count * sizeof(Section);
  const auto place = [&](SectionSizes part, size_t alignment) {
    for (const SectionSize& section : part) {
      if (section.bytes == 0) continue;
      end = aligned(end, alignment);
      table.push_back(
          {section.type, static_cast<uint32_t>(end), static_cast<uint32_t>(section.bytes)});
      end += section.bytes;
    }
  };
  SegmentHeader header{
      shape, static_cast<uint32_t>(labels.size()), static_cast<uint32_t>(count), 0, 0, 0};
  place(head, kHostAlignment);
  header.head_bytes = end = aligned(end, kHostAlignment);
  place(prefix, kHostAlignment);
  header.prefix_bytes = end = aligned(end, kBlockAlignment);
  place(blocks, kBlockAlignment);
  header.bytes = end;

  bytes.assign(end, std::byte{0});
  std::memcpy(bytes.data(), &header, sizeof header);
  std::ranges::copy(std::as_bytes(std::span(table)), bytes.begin() + sizeof header);
}

}  // namespace akin
