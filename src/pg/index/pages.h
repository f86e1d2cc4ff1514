// Reading and writing single pages of an index, checked and WAL-logged.
#pragma once

#include "src/pg/index/layout.h"

extern "C" {
#include <access/generic_xlog.h>
#include <storage/bufmgr.h>
}

namespace akin::pg {

inline PageTrailer& trailer_of(Page page) {
  return *reinterpret_cast<PageTrailer*>(PageGetSpecialPointer(page));
}

inline std::byte* contents_of(Page page) {
  return reinterpret_cast<std::byte*>(PageGetContents(page));
}

[[noreturn]] void report_damage(Relation index, BlockNumber block);

/// For a sound page that belongs to something else. On a standby, whose snapshots the primary does
/// not know, that is a conflict rather than damage.
[[noreturn]] void report_reused_page(Relation index, BlockNumber block);

/// Checksums would double the cost of what each query reads of the tail and the TIDs, so it skips
/// those.
enum class Access { kSkipChecksum, kVerify, kWrite };

/// Pins and locks a page of any kind or format. `mode` is as for LockBuffer.
Buffer lock_unchecked_page(Relation index, BlockNumber block, int mode,
                           BufferAccessStrategy strategy = nullptr);

/// Pins and locks a page, which must be of the given kind. The caller checks the stamp.
Buffer lock_page(Relation index, BlockNumber block, PageKind kind, Access access,
                 BufferAccessStrategy strategy = nullptr);

/// The same, for a page that must carry the whole label.
Buffer lock_page(Relation index, BlockNumber block, PageLabel label, Access access,
                 BufferAccessStrategy strategy = nullptr);

/// One change to one page, which takes effect with its WAL record in finish().
class PageEdit {
 public:
  /// Edits a page that is locked exclusively.
  PageEdit(Relation index, Buffer buffer, int flags = 0);

  /// Starts an empty page at a block that is free, extending the index if need be.
  static PageEdit blank(Relation index, BlockNumber block, PageLabel label);

  Page page() const { return page_; }

  /// Also makes these the last bytes of the page.
  void write(size_t offset, std::span<const std::byte> bytes);

  /// Leaves the page locked and pinned.
  void apply();
  void finish();

 private:
  Buffer buffer_;
  GenericXLogState* log_;
  Page page_;
};

/// Writes the metapage of an empty index.
void create_meta(Relation index, ForkNumber fork);
/// Raises an error for an index of another format.
Meta read_meta(Relation index);
void write_meta(Relation index, const Meta& meta);

/// Excludes other writers, but no reader.
void lock_writers(Relation index);
void unlock_writers(Relation index);
/// For assertions: this backend holds that lock, or is building the index.
bool is_sole_writer(Relation index);

}  // namespace akin::pg
