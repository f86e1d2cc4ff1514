// One change to an index's manifest, which takes effect in one write of the metapage. Until then
// its pages belong to nothing, and if that never happens, they are free.
#pragma once

#include "src/pg/index/manifest_log.h"

extern "C" {
#include <storage/lock.h>
}

namespace akin::pg {

/// Excludes other revisions, but no insert and no scan.
class UpkeepLock {
 public:
  /// Without `waits`, it may not be held. Waiting would cancel an autovacuum that holds it.
  UpkeepLock(Relation index, bool waits);
  UpkeepLock(const UpkeepLock&) = delete;
  UpkeepLock& operator=(const UpkeepLock&) = delete;
  ~UpkeepLock();

  bool is_held() const { return is_held_; }

 private:
  LOCKTAG tag_ = {};
  bool is_held_ = false;
  int exceptions_ = std::uncaught_exceptions();
};

/// The caller holds the upkeep lock, or is building the index.
class Revision {
 public:
  explicit Revision(Relation index);

  /// What it starts from.
  const IndexVersion& version() const { return version_; }
  const Manifest& manifest() const { return version_.manifest(); }
  uint32 free_pages() const { return space_->pages(); }

  void add(const PackedSegment& segment);
  void remove(uint32 number);
  void set_dead(uint32 number, uint32 rows);
  void add_quantiser(Shape shape, Bytes quantiser);
  void set_calibration(const Calibration& calibration);
  /// The tail's closed pages leave it.
  void drop_closed_pages() { sealed_pages_ = version_.meta.closed_pages; }
  void set_purge_credit(int64 rows) { purge_credit_ = rows; }

  void publish();

 private:
  void make_room(size_t pages);
  void restock_spare_pages(Meta& meta);

  Relation index_;
  IndexVersion version_;
  std::optional<FreeSpace> space_;
  ManifestChanges changes_;
  std::vector<SegmentId> removed_;
  uint64 added_rows_ = 0;
  uint32 quantisers_;
  uint32 sealed_pages_ = 0;
  int64 purge_credit_;
};

}  // namespace akin::pg
