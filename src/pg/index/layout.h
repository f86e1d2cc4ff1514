// What an akin index's pages hold. README.md explains how the parts work together.
#pragma once

#include <bit>

#include "src/core/segment/segment.h"
#include "src/pg/server.h"

extern "C" {
#include <storage/bufpage.h>
}

namespace akin::pg {

inline constexpr uint32 kFormatVersion = 4;

// No format may change this part: it is how any version of Akin recognises and marks the indexes of
// any other. The metapage is a standard page whose contents start with the prefix. Whoever marks it
// holds the heavyweight lock on its block, which excludes the writers of format 2.
inline constexpr BlockNumber kMetaBlock = 0;
inline constexpr uint32 kMagic = 0x6E696B41;  // "Akin"
/// The version of an index that lacks changes to its table. No Akin reads it.
inline constexpr uint32 kAbandonedVersion = 0;

struct MetaPrefix {
  uint32 magic;
  uint32 version;
};

enum class PageKind : uint8 { kSpare = 1, kManifest, kTail, kSegment };

/// What a page is, and which. A page that is reused gets another.
using Stamp = uint64;

constexpr Stamp stamp_of(PageKind kind, uint64 number) {
  return Stamp{std::to_underlying(kind)} << 56 | (number & ((Stamp{1} << 56) - 1));
}

/// No format may change this, nor the trailer's size: Akin 0.1.0 checks both before the version.
inline constexpr Stamp kMetaStamp = std::bit_cast<Stamp>(std::array<uint32, 2>{1, 0});

/// For the pages of something that has a random id, and fewer than 65,536 of them.
constexpr Stamp stamp_of(PageKind kind, const SegmentId& id, uint32 page) {
  return stamp_of(kind, (uint64{id[0]} << 32 | id[1]) << 16 | (page & UINT16_MAX));
}

/// Every page's special space.
struct PageTrailer {
  Stamp stamp;
  BlockNumber next;  ///< in the manifest
  uint32 checksum;   ///< XXH3 of the contents, since the server's own checksums may be off
};

/// A multiple of a TID's size and of four, so that neither a TID nor a word straddles two pages.
inline constexpr size_t kPageCapacity =
    (BLCKSZ - MAXALIGN(SizeOfPageHeaderData) - MAXALIGN(sizeof(PageTrailer))) / 12 * 12;

struct Extent {
  BlockNumber first;
  uint32 count;

  BlockNumber end() const { return first + count; }
};

/// Where the manifest's log is, and how much of it is committed.
struct LogPlace {
  SegmentId generation = {};  ///< changes when the log is written anew
  uint64 bytes = 0;
  BlockNumber first = InvalidBlockNumber;
  uint32 quantisers = 0;  ///< how many it has ever had, which is the tag of the latest

  bool operator==(const LogPlace&) const = default;
};

/// The numbers of the tail's blocks follow it on the metapage, and then those of the spare ones.
struct MetaHeader {
  MetaPrefix prefix = {kMagic, kFormatVersion};
  LogPlace manifest = {};
  uint64 first_serial = 0;  ///< the tail's pages are stamped with consecutive numbers from this
  int64 purge_credit = 0;   ///< the rows that VACUUM may yet rewrite, for those that it removed
  uint32 tail_pages = 0;
  uint32 closed_pages = 0;  ///< the first so many are being sealed, and take no more rows
  uint32 spare_pages = 0;   ///< which the tail takes before it extends the file
  uint16 due_rows = 0;      ///< about how long the tail should grow
  uint16 is_due = 0;        ///< a flag: its open pages have passed that
};

inline constexpr size_t kMostListedPages =
    (kPageCapacity - sizeof(MetaHeader)) / sizeof(BlockNumber);

/// A row of the tail, or as much of one as fits on the page. Its data follows, padded to four
/// bytes.
struct TailRecord {
  ItemPointerData tid;  ///< invalid once VACUUM has removed the row
  uint16 bytes : 15;
  uint16 continues : 1;  ///< the next page starts with more of the row
  Shape shape;
  uint32 quantiser;  ///< the tag of the one that encoded it, or zero
};

static_assert(sizeof(TailRecord) == 16 && sizeof(MetaHeader) % sizeof(uint64) == 0);

/// A TID as the label of a row. One that VACUUM has cleared is kDeadLabel.
inline uint64 label_of(const ItemPointerData& tid) {
  if (tid.ip_posid == InvalidOffsetNumber) return kDeadLabel;
  return uint64{ItemPointerGetBlockNumberNoCheck(&tid)} << 16 | tid.ip_posid;
}

inline ItemPointerData tid_of_label(uint64 label) {
  ItemPointerData tid;
  ItemPointerSet(&tid, static_cast<BlockNumber>(label >> 16), static_cast<OffsetNumber>(label));
  return tid;
}

}  // namespace akin::pg
