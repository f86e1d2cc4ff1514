#include "src/pg/executor/sources/index_source.h"

namespace akin::pg {
namespace {

/// The tail's rows are packed in batches that stay in the processor's cache.
constexpr size_t kTailPackingBytes = size_t{10} << 20;
/// Spare candidates in a first round, for rows whose bounds overlap the last wanted one's. An
/// approximate search takes more, since a second round would also make it probe more cells.
constexpr double kSpareExactRows = 6;
constexpr double kSpareApproximateRows = 28;

}  // namespace

uint64 IndexSource::survey() {
  const kernels::Stopwatch scoring;
  TailScorer& scorer = scorer_.emplace(request_->search);
  read_index(index_, snapshot_, &scorer);
  segments_ = {index_, contents_.version.log};
  const uint64 rows = scorer.scored().size() + contents_.tail.rows().size() + segments_.rows();
  if (request_->needs_packing()) packer_.emplace(kTailPackingBytes);
  for (const TailRow& row : contents_.tail.rows()) {
    if (!scorer.take({&row, 1})) add_row(row.label, {row.shape, row.data});
  }
  statistics().scored += scorer.scored().size();
  for (const Candidate& row : scorer.scored()) {
    if (request_->wants(row.bound)) offer(row);
  }
  statistics().timing.kernel_ms += scoring.ms();
  finish_rows();
  scorer_.reset();
  contents_ = {};
  if (request_->search.shape() == kNullShape) dispatcher_.check_device();
  if (request_->scores(kSequenceShape)) offer_every_score();
  return rows;
}

uint32 IndexSource::first_round(uint64 rows) {
  const uint32 usual = SegmentSource::first_round(rows);
  if (!request_->ordered || !reads_a_part()) return usual;
  return static_cast<uint32>(std::min<double>(
      usual, 2 * request_->expected_fetches +
                 (request_->recall < 1 ? kSpareApproximateRows : kSpareExactRows)));
}

void IndexSource::collect(uint32 count) {
  if (request_->search.row.shape != kNullShape) {
    depth_ = aim(request_->search, count, request_->depth);
    search_segments(found_.emplace(request_->search));
    offer_all(*found_);
  }
  offer_unscored(count);
}

}  // namespace akin::pg
