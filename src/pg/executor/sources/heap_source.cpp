#include "src/pg/executor/sources/heap_source.h"

namespace akin::pg {
namespace {

/// Small batches of sequences stay in the cache; large ones need less padding, which matters more
/// the longer the query is.
size_t sequence_budget(const Search& search) {
  return size_t{search.cells_per_residue() < 1000 ? 3U : 16U} << 20;
}

}  // namespace

uint64 HeapSource::survey() {
  dispatcher_.check_device();
  if (request_->scheme) {
    packer_.emplace(sequence_budget(request_->search));
  } else if (request_->needs_packing() || !EngineLink::is_optional()) {
    packer_.emplace(static_cast<size_t>(work_mem) << 10);
  } else {
    statistics().fall_back("rows that are read once score faster in place than they travel");
  }

  const kernels::Stopwatch passing;
  uint64 rows = 0;
  for (; pass_.next(); ++rows) {
    add_row(label_of(pass_.tid()), pass_.read(column_, decoder_));
  }
  if (!packer_) statistics().timing.kernel_ms += passing.ms();
  finish_rows();
  return rows;
}

}  // namespace akin::pg
