// What an index has besides its tail: its segments, and for each shape its quantisers and its
// calibration. It is stored as a log of changes, which manifest_log.h reads and writes.
#pragma once

#include <map>

#include "src/core/ivf/calibration.h"
#include "src/core/segment/upkeep.h"
#include "src/pg/index/segment_pages.h"

namespace akin::pg {

/// Changes to a manifest, as the bytes of its log.
class ManifestChanges {
 public:
  void add(const SegmentPages& segment);
  void remove(const SegmentId& id);
  void set_dead(const SegmentId& id, uint32 rows);
  /// Tags count up from one, through all shapes.
  void add_quantiser(Shape shape, uint32 tag, Bytes quantiser);
  /// It holds for the segments of its dimensions that have been added so far.
  void set_calibration(const Calibration& calibration);

  Bytes bytes() const { return bytes_; }

 private:
  friend class Manifest;
  enum class Type : uint32 { kAdd = 1, kRemove, kDead, kQuantiser, kCalibration };

  /// Its data follows, padded to eight bytes.
  struct Record {
    Type type;
    uint32 bytes;
    SegmentId id = {};
    Shape shape = {};
    uint32 number = 0;  ///< of extents, which precede a head; of dead rows; or a tag
  };

  void append(Record record, std::initializer_list<Bytes> data = {});

  std::vector<std::byte> bytes_;
};

class Manifest {
 public:
  struct Entry {
    std::shared_ptr<const SegmentPages> pages;
    uint32 dead = 0;  ///< its TIDs that the last VACUUM found or left cleared
    bool is_calibrated = false;
  };

  struct TaggedQuantiser {
    Shape shape;
    uint32 tag;
    std::shared_ptr<const Quantiser> bytes;
  };

  Manifest() = default;
  /// Throws if the changes are malformed.
  Manifest(const Manifest& before, Bytes changes);

  /// In the order in which they were added. A segment's number is its place here.
  std::span<const Entry> segments() const { return segments_; }
  bool has(const SegmentId& id) const;

  /// Those that have segments, in order.
  std::span<const Shape> shapes() const { return shapes_; }
  const SegmentSet& set_of(Shape shape) const;
  std::vector<SetMember> members_of(Shape shape) const;
  /// Dead and superseded ones too.
  uint64 rows() const { return rows_; }

  // Null if there is none.
  const TaggedQuantiser* latest_quantiser(Shape shape) const;
  const TaggedQuantiser* quantiser(uint32 tag) const;
  const Calibration* calibration(Shape shape) const;

  /// The changes that make it from an empty one.
  ManifestChanges all_changes() const;

 private:
  void apply(const ManifestChanges::Record& record, Bytes data,
             std::map<SegmentId, size_t>& places);

  std::vector<Entry> segments_;
  /// The tail has no rows from before the last two of a shape.
  std::vector<TaggedQuantiser> quantisers_;
  std::vector<Calibration> calibrations_;
  std::vector<Shape> shapes_;
  uint64 rows_ = 0;
  mutable std::map<Shape, std::unique_ptr<const SegmentSet>> sets_;  // made when first asked for
};

}  // namespace akin::pg
