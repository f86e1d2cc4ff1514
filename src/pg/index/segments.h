// Sealed segments on pages, and the directory that lists them.
#pragma once

#include "src/core/segment/packer.h"
#include "src/pg/index/pages.h"

namespace akin::pg {

/// A TID as the label of a row in a Packer.
inline uint64 label_of(const ItemPointerData& tid) {
  return uint64{ItemPointerGetBlockNumberNoCheck(&tid)} << 16 | tid.ip_posid;
}

inline ItemPointerData tid_of_label(uint64 label) {
  ItemPointerData tid;
  ItemPointerSet(&tid, static_cast<BlockNumber>(label >> 16), static_cast<OffsetNumber>(label));
  return tid;
}

/// Whether VACUUM has left the row.
inline bool is_live(uint64 label) {
  return static_cast<OffsetNumber>(label) != InvalidOffsetNumber;
}

/// Stores a segment whose labels are TIDs, but does not list it.
DirectoryEntry write_pages(Relation index, Meta& meta, const PackedSegment& segment);
/// Also lists it. Readers see it once the metapage is written.
void write_segment(Relation index, Meta& meta, const PackedSegment& segment, bool arranged = false);

void read_directory(Relation index, const Meta& meta, Directory& directory);

/// Fills `bytes` from an offset in the segment.
void read_segment(Relation index, const DirectoryEntry& entry, std::span<std::byte> bytes,
                  size_t offset = 0);

/// Pins and locks the page that holds the TID of `slot`.
Buffer lock_tid_page(Relation index, const DirectoryEntry& entry, uint32 slot, Access access,
                     BufferAccessStrategy strategy = nullptr);

inline ItemPointerData* tids_of(Page page) {
  return reinterpret_cast<ItemPointerData*>(contents_of(page));
}

void read_labels(Relation index, const DirectoryEntry& entry, std::vector<uint64_t>& labels);

/// Invalid if VACUUM has removed the row.
ItemPointerData read_tid(Relation index, const DirectoryEntry& entry, uint32 slot);

}  // namespace akin::pg
