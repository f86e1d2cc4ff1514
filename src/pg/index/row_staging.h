// Gathers the rows of vector segments, on disk beyond work_mem, and arranges them into new ones.
#pragma once

#include <map>

#include "src/core/ivf/ivf_builder.h"
#include "src/pg/index/revision.h"
#include "src/pg/spool.h"

namespace akin::pg {

class RowStaging {
 public:
  void add(const PlacedSegment& segment, std::span<const uint64_t> labels);

  /// `threads` includes this one.
  void arrange_all(size_t budget_bytes, Revision& revision, size_t threads);

 private:
  StagedRows& group_for(const PlacedSegment& segment);

  MakeTempFile make_file_ = temp_files_in(CurrentMemoryContext);
  /// By dimension, and then one for each centre.
  std::map<uint32_t, std::vector<StagedRows>> groups_;
};

}  // namespace akin::pg
