#include "src/pg/executor/sources/index_source.h"

#include <ranges>

#include "src/core/segment/codec.h"

namespace akin::pg {
namespace {

/// The tail's sequences are packed in batches that stay in the processor's cache.
constexpr size_t kTailPackingBytes = size_t{10} << 20;
/// Spare candidates in a first round, for rows whose bounds overlap the last wanted one's. An
/// approximate search takes more, since a second round would also make it probe more cells.
constexpr double kSpareExactRows = 12;
constexpr double kSpareApproximateRows = 28;

}  // namespace

void IndexSource::bound_encoded_rows() {
  encoded_.clear();
  std::vector<const std::byte*> records;
  std::vector<float> bounds;
  auto scored = contents_.tail.rows() | std::views::filter([this](const TailRow& row) {
                  return !row.quantiser.empty() && request_->scores(row.shape);
                });
  for (auto first = scored.begin(); first != scored.end(); records.clear()) {
    const Bytes quantiser = first->quantiser;
    for (auto row = first; row != scored.end() && row->quantiser.data() == quantiser.data(); ++row)
      records.push_back(row->data.data());
    bounds.resize(records.size());
    codec_of(first->shape).scorer(quantiser, request_->search)(records, bounds.data());
    for (const float bound : bounds) encoded_.push_back(labelled(bound, first++->label));
  }
}

uint64 IndexSource::survey() {
  const kernels::Stopwatch scoring;
  read_index(index_, snapshot_);
  segments_ = {index_, contents_.version.log};
  bound_encoded_rows();
  statistics().scored += encoded_.size();
  for (const Candidate& row : encoded_) {
    if (request_->wants(row.bound)) offer(row);
  }
  if (request_->scores(kSequenceShape)) packer_.emplace(kTailPackingBytes);
  for (const TailRow& row : contents_.tail.rows()) {
    if (row.quantiser.empty() || !request_->scores(row.shape))
      add_row(row.label, {row.shape, row.data});
  }
  statistics().timing.kernel_ms += scoring.ms();
  finish_rows();
  const uint64 rows = contents_.tail.rows().size() + segments_.rows();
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
  if (request_->query) {
    depth_ = aim(request_->search, count, request_->depth);
    search_segments(found_.emplace(request_->search));
    offer_all(*found_);
  }
  offer_unscored(count);
}

}  // namespace akin::pg
