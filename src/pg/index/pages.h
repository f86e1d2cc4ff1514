// Reading and writing single pages of an index, checked and WAL-logged.
//
// Here and in what is built on this, the server's errors arrive as exceptions (boundary.h). So
// callers may hold objects with destructors, but must then make their own calls by call_server.
#pragma once

#include "src/pg/boundary.h"
#include "src/pg/index/layout.h"

extern "C" {
#include <storage/bufmgr.h>
}

namespace akin::pg {

inline std::byte* contents_of(Page page) {
  return reinterpret_cast<std::byte*>(PageGetContents(page));
}

[[noreturn]] void report_damage(Relation index, BlockNumber block);

/// A checksum would cost more than the few TIDs or rows that a query reads of a page.
enum class Access { kSkipChecksum, kVerify, kWrite };

/// A pinned and locked page. A page's lock also holds off a cancel.
class LockedPage {
 public:
  /// Of any kind or format. `mode` is as for LockBuffer.
  LockedPage(Relation index, BlockNumber block, int mode, BufferAccessStrategy strategy = nullptr);
  LockedPage(LockedPage&& other) noexcept
      : index_(other.index_), buffer_(std::exchange(other.buffer_, InvalidBuffer)) {}
  ~LockedPage();

  /// Nothing if the page has another stamp, as it does once it has been reused.
  static std::optional<LockedPage> find(Relation index, BlockNumber block, Stamp stamp,
                                        Access access, BufferAccessStrategy strategy = nullptr);
  /// For writing. Nothing if that would mean waiting.
  static std::optional<LockedPage> try_lock(Relation index, BlockNumber block);

  Buffer buffer() const { return buffer_; }
  BlockNumber block() const { return BufferGetBlockNumber(buffer_); }
  const PageTrailer& trailer() const;
  /// As far as they have been written.
  Bytes contents() const;
  /// Whether it has the stamp. Throws if it is damaged.
  bool has_stamp(Stamp stamp, Access access) const;

  /// One change, in one WAL record. `change` is given a copy of the contents, and the page ends
  /// after `length` bytes of them.
  void edit(size_t length, const std::function<void(std::byte*)>& change,
            BlockNumber next = InvalidBlockNumber);

  /// Fills a block that is free, or a new one if it is P_NEW, and returns its number.
  static BlockNumber write(Relation index, BlockNumber block, Stamp stamp, Bytes contents,
                           BlockNumber next = InvalidBlockNumber);
  /// The same for the first page of a fork that is being built.
  static void write_first(Relation index, ForkNumber fork, Stamp stamp, Bytes contents);

 private:
  LockedPage(Relation index, Buffer locked) : index_(index), buffer_(locked) {}

  Relation index_;
  Buffer buffer_ = InvalidBuffer;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace akin::pg
