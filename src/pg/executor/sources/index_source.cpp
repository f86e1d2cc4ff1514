#include "src/pg/executor/sources/index_source.h"

#include "src/pg/index/tail.h"

namespace akin::pg {
namespace {

/// The tail's number among the segments.
constexpr uint32 kTail = UINT32_MAX;
/// Spare candidates in a first round, for rows whose bounds overlap the last wanted one's. An
/// approximate search takes more, since a second round would also make it probe more cells.
constexpr double kSpareExactRows = 12;
constexpr double kSpareApproximateRows = 28;

}  // namespace

uint64 IndexSource::survey() {
  const kernels::Stopwatch scoring;
  const auto restart = [this] {
    close();
    tail_.clear();
    // The packer takes it all, so that nothing waits for the engine while it holds a page.
    if (request_->scores(kSequenceShape)) packer_.emplace(kTailPackingBytes);
  };
  read_index(snapshot_, restart, [this](const ItemPointerData& tid, const Row& row) {
    add_row(kTail, tail_.size(), row);
    tail_.push_back(tid);
  });
  statistics().timing.kernel_ms += scoring.ms();
  finish_rows();
  if (request_->search.shape() == kNullShape) dispatcher_.check_device();
  if (request_->scores(kSequenceShape)) search_segments(UINT32_MAX, *this);
  return tail_.size() + segment_rows();
}

uint32 IndexSource::first_round(uint64 rows) const {
  const uint32 usual = SegmentSource::first_round(rows);
  if (!request_->ordered || !reads_a_part()) return usual;
  return static_cast<uint32>(std::min<double>(
      usual, 2 * request_->expected_fetches +
                 (request_->recall < 1 ? kSpareApproximateRows : kSpareExactRows)));
}

void IndexSource::collect(uint32 count) {
  if (request_->query) search_segments(count, *this);
  offer_unscored(count);
}

ItemPointerData IndexSource::tid_of(const Candidate& candidate) {
  return candidate.segment == kTail ? tail_[candidate.slot] : tid_in_index(candidate);
}

}  // namespace akin::pg
