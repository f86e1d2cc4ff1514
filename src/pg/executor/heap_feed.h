// Rows from one pass over a table with no index. Its TIDs are those of visible rows that passed
// the quals ahead of the distance. It keeps a bound for each, on disk beyond work_mem.
#pragma once

#include "src/pg/executor/feed.h"
#include "src/pg/types/detoaster.h"
#include "src/pg/types/vector_decoder.h"

extern "C" {
#include <access/relscan.h>
#include <nodes/execnodes.h>
#include <storage/buffile.h>
}

namespace akin::pg {

class HeapFeed final : public Feed {
 public:
  HeapFeed(ScanState* node, ExprState* filter, ExprState* column, VectorType type)
      : node_(node), filter_(filter), column_(column), decoder_(type) {}

  /// Makes the pass a share of a parallel one; null makes it whole again.
  void share(ParallelTableScanDesc pass) { shared_pass_ = pass; }

  void close() override;

 private:
  uint64 survey() override;
  void collect(uint32 count, Best& best) override;
  ItemPointerData tid_of(const Candidate& candidate) override;

  void add_row(const ItemPointerData& tid, Floats row);
  void offload(const PackedSegment& batch);
  void keep(float bound, const ItemPointerData& tid);
  void spill();

  ScanState* node_;
  ExprState* filter_;
  ExprState* column_;
  ParallelTableScanDesc shared_pass_ = nullptr;
  Detoaster detoaster_{Detoaster::kTableOrder};
  VectorDecoder decoder_;
  std::optional<Packer> packer_;  // while batches are offloaded
  std::vector<Candidate> rows_;   // `segment` is the block and `slot` the offset
  BufFile* spilled_ = nullptr;
};

}  // namespace akin::pg
