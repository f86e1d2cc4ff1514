// The byte streams of the directory and the tail.
#pragma once

#include "src/pg/index/pages.h"

namespace akin::pg {

/// Appends to one of the chains of `meta`. Readers see the bytes once the metapage is written.
void append_to_chain(Relation index, Meta& meta, PageKind kind, std::span<const std::byte> bytes);

/// Adds the chain's pages to `pages`, including those that it keeps past its last byte.
void list_chain_pages(Relation index, const Meta& meta, PageKind kind, std::vector<Extent>& pages);

/// Reads a chain as far as it reached when the metapage was read. It holds a page's lock from one
/// call to the next, until close().
class ChainReader {
 public:
  ChainReader(Relation index, const Meta& meta, PageKind kind, Access access = Access::kVerify);

  bool at_end() const { return position_ == chain_.bytes; }

  /// False if the chain's pages have been reused since. A null `to` skips the bytes.
  bool read(void* to, size_t bytes);

  /// Replaces the bytes that were read last, which lie on one page. Needs Access::kWrite.
  void overwrite(std::span<const std::byte> bytes);

  void close();

 private:
  Relation index_;
  Chain chain_;
  PageKind kind_;
  Access access_;
  uint64 position_ = 0;
  Buffer buffer_ = InvalidBuffer;
};

}  // namespace akin::pg
