#include "src/pg/index/page_reader.h"

#include "src/core/segment/codec.h"

namespace akin::pg {
namespace {

/// So much is still in the processor's cache when it is used.
constexpr size_t kBatchBytes = size_t{4} << 20;
/// The centroids of ten million rows, at 1,000 dimensions.
constexpr size_t kKeptPrefixBytes = size_t{32} << 20;

}  // namespace

PageReader::Copy PageReader::copy(const SegmentPages& pages, size_t offset, size_t bytes) const {
  const size_t lead = offset % sizeof(Line);
  Copy lines = std::make_unique_for_overwrite<Line[]>((lead + bytes) / sizeof(Line) + 1);
  if (!pages.read(index_, offset, {reinterpret_cast<std::byte*>(lines.get()) + lead, bytes}))
    report_damage(index_, pages.last_missed);
  return lines;
}

const std::byte* PageReader::read(uint32 segment, size_t offset, size_t bytes) {
  const SegmentPages& pages = *manifest_.segments()[segment].pages;
  const SegmentHeader& header = pages.header();
  if (offset + bytes > header.prefix_bytes) {
    copied_bytes_ += bytes;
    return reinterpret_cast<std::byte*>(copies_.emplace_back(copy(pages, offset, bytes)).get()) +
           offset % sizeof(Line);
  }
  Copy& prefix = prefixes_[segment];
  if (prefix == nullptr) {
    prefix = copy(pages, 0, header.prefix_bytes);
    prefix_bytes_ += header.prefix_bytes;
    codec_of(header.shape).check_prefix(SegmentHead(prefix[0].bytes));
  }
  return reinterpret_cast<std::byte*>(prefix.get()) + offset;
}

bool PageReader::is_full() const {
  return copied_bytes_ >= kBatchBytes || prefix_bytes_ > kKeptPrefixBytes;
}

void PageReader::release() {
  copies_.clear();
  copied_bytes_ = 0;
  if (prefix_bytes_ <= kKeptPrefixBytes) return;
  prefixes_.clear();
  prefix_bytes_ = 0;
}

void PageReader::read_labels(uint32 segment, uint32 first, std::span<uint64> labels) const {
  const SegmentPages& pages = *manifest_.segments()[segment].pages;
  if (!pages.read_labels(index_, first, labels)) report_damage(index_, pages.last_missed);
}

}  // namespace akin::pg
