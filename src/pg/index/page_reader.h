// Reads a manifest's segments from their pages, for upkeep. None of them may go meanwhile.
#pragma once

#include "src/pg/index/manifest.h"

namespace akin::pg {

class PageReader final : public SegmentReader {
 public:
  PageReader(Relation index, const Manifest& manifest) : index_(index), manifest_(manifest) {}

  const std::byte* read(uint32 segment, size_t offset, size_t bytes) override;
  bool is_full() const override;
  void release() override;

  void read_labels(uint32 segment, uint32 first, std::span<uint64> labels) const;

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  using Copy = std::unique_ptr<Line[]>;

  /// The result starts at the offset's cache line.
  Copy copy(const SegmentPages& pages, size_t offset, size_t bytes) const;

  Relation index_;
  const Manifest& manifest_;
  std::map<uint32, Copy> prefixes_;  // which the rows of a seal ask for again and again
  size_t prefix_bytes_ = 0;
  std::vector<Copy> copies_;
  size_t copied_bytes_ = 0;
};

}  // namespace akin::pg
