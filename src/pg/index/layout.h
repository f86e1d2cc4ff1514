// What an akin index's pages hold. README.md explains how the parts work together.
#pragma once

#include "src/core/cells/calibration.h"
#include "src/core/segment.h"
#include "src/pg/server.h"

extern "C" {
#include <storage/bufpage.h>
}

namespace akin::pg {

inline constexpr uint32 kMagic = 0x6E696B41;  // "Akin"
inline constexpr uint32 kFormatVersion = 2;
inline constexpr BlockNumber kMetaBlock = 0;

enum class PageKind : uint32 { kMeta = 1, kDirectory, kTail, kCodes, kTids };

/// What a page belongs to.
struct PageLabel {
  PageKind kind;
  uint32 stamp;  ///< the tail's generation, or the first word of the segment's id

  bool operator==(const PageLabel&) const = default;
};

/// Every page's special space.
struct PageTrailer {
  PageLabel label;
  BlockNumber next;  ///< in a chain
  uint32 checksum;   ///< CRC-32C of the contents, since the server's own checksums may be off
};

inline constexpr size_t kPageCapacity =
    BLCKSZ - MAXALIGN(SizeOfPageHeaderData) - MAXALIGN(sizeof(PageTrailer));
inline constexpr size_t kTidsPerPage = kPageCapacity / sizeof(ItemPointerData);

/// A stream of bytes over linked pages. It keeps its pages when it is emptied.
struct Chain {
  uint64 bytes;
  BlockNumber first;
  BlockNumber last;  ///< the page that holds the last byte
  uint32 pages;
  uint32 stamp;

  static Chain empty(uint32 stamp) { return {0, InvalidBlockNumber, InvalidBlockNumber, 0, stamp}; }
};

struct Extent {
  BlockNumber first;
  uint32 count;
  uint32 retired = 0;  ///< a flag on a free one: earlier scans may still read it
};

struct Meta {
  uint32 magic;
  uint32 version;
  BlockNumber allocated;  ///< the pages from here on are free
  uint32 tail_rows;
  Chain directory;
  Chain tail;
  /// The retired pages may be reused once this full transaction id is older than every snapshot.
  uint64 retired_at = 0;
  uint64 free_count = 0;
  Extent free[64] = {};  ///< ascending
  Calibration calibrations[3] = {};
};

struct DirectoryEntry {
  SegmentId id;
  BlockNumber first;
  uint32 shape;
  uint32 rows;
  uint32 bytes;
  uint32 arranged = 0;  ///< a flag: it is from a build or a compaction, not from the tail

  uint32 pages() const {
    return first_tid_block() - first + (rows + kTidsPerPage - 1) / kTidsPerPage;
  }
  BlockNumber first_tid_block() const {
    return first + (bytes + kPageCapacity - 1) / kPageCapacity;
  }
};

using Directory = std::vector<DirectoryEntry>;

/// Starts a row in the tail. The 32-bit length of its data follows, then the data, padded so that
/// no header straddles two pages.
struct TailHeader {
  ItemPointerData tid;  ///< invalid once VACUUM has removed the row
  uint16 shape;

  static size_t padded(uint32 bytes) {
    return TYPEALIGN(sizeof(TailHeader), sizeof bytes + bytes) - sizeof bytes;
  }
};

inline constexpr size_t kMaxRowBytes = std::max(kMaxDims * sizeof(float), kMaxPackedLength);

static_assert(sizeof(TailHeader) == 8 && kPageCapacity % sizeof(TailHeader) == 0);

}  // namespace akin::pg
