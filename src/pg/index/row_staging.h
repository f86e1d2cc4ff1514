// Gathers the rows of vector segments, on disk beyond work_mem, and arranges them into new ones.
#pragma once

#include <map>

#include "src/core/ivf/ivf_builder.h"
#include "src/pg/index/layout.h"
#include "src/pg/spool.h"

namespace akin::pg {

class RowStaging {
 public:
  /// Takes the rows whose labels are valid TIDs.
  void add(const PlacedSegment& segment, std::span<const uint64_t> labels);

  /// `write` may raise errors. Returns the calibration of each length of vector that got cells.
  /// `threads` includes this one.
  const std::vector<Calibration>& arrange_all(
      size_t budget_bytes, const std::function<void(const PackedSegment&)>& write,
      size_t threads = 1);

 private:
  StagedRows& group_for(const PlacedSegment& segment);

  MakeTempFile make_file_ = temp_files_in(CurrentMemoryContext);
  /// By dimension, and then one for each centre.
  std::map<uint32_t, std::vector<StagedRows>> groups_;
  std::vector<Calibration> calibrations_;
};

/// Makes it the index's calibration for its length of vector. The largest few are kept.
void store_calibration(Meta& meta, const Calibration& calibration);

}  // namespace akin::pg
