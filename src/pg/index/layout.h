// What an akin index's pages hold. README.md explains how the parts work together.
#pragma once

#include "src/core/ivf/calibration.h"
#include "src/core/segment/segment.h"
#include "src/pg/server.h"

extern "C" {
#include <storage/bufpage.h>
}

namespace akin::pg {

inline constexpr uint32 kFormatVersion = 3;

// No format may change this part: it is how any version of Akin recognises and marks the indexes of
// any other. The metapage is a standard page whose contents start with the prefix, and whoever
// writes it holds the heavyweight lock on its block.
inline constexpr BlockNumber kMetaBlock = 0;
inline constexpr uint32 kMagic = 0x6E696B41;  // "Akin"
/// The version of an index that lacks changes to its table. No Akin reads it.
inline constexpr uint32 kAbandonedVersion = 0;

struct MetaPrefix {
  uint32 magic;
  uint32 version;
};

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

  BlockNumber end() const { return first + count; }
};

// Retired pages are dated with a full transaction id, or with one of these.
inline constexpr uint64 kReusable = 0;
inline constexpr uint64 kUndated = UINT64_MAX;

struct FreeExtent : Extent {
  uint64 retired_at;  ///< its pages may be reused once this is older than every snapshot
};

struct Meta {
  MetaPrefix prefix;
  BlockNumber allocated;  ///< the pages from here on are free
  uint32 tail_rows;
  Chain directory;
  Chain tail;
  uint64 published_at = kReusable;  ///< the date at which the directory was last replaced
  uint64 free_count = 0;
  FreeExtent free[64] = {};  ///< ascending
  Calibration calibrations[3] = {};
};

struct DirectoryEntry {
  SegmentId id;
  BlockNumber first;
  Shape shape;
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
  uint16 code;

  Shape shape() const {
    return code == 0        ? kNullShape
           : code == 0xFFFE ? kSequenceShape
           : code == 0xFFFF ? kLongSequenceShape
                            : Shape::dense(code);
  }
  static uint16 code_of(Shape shape) {
    return shape == kSequenceShape ? 0xFFFE : shape == kLongSequenceShape ? 0xFFFF : shape.dims;
  }

  static size_t padded(uint32 bytes) {
    return TYPEALIGN(sizeof(TailHeader), sizeof bytes + bytes) - sizeof bytes;
  }
};

inline constexpr size_t kMaxRowBytes = std::max(kMaxDims * sizeof(float), kMaxPackedLength);

static_assert(sizeof(Meta) <= kPageCapacity);
static_assert(sizeof(TailHeader) == 8 && kPageCapacity % sizeof(TailHeader) == 0);

}  // namespace akin::pg
