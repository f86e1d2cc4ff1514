#include "src/pg/executor/sources/segment_source.h"

#include "src/core/ivf/inverted_file.h"

extern "C" {
#include <storage/predicate.h>
}

namespace akin::pg {

/// Finds the rows' TIDs a segment's worth at a time, so that they need not all be in memory.
class SegmentSource::EveryRow final : public CandidateSink {
 public:
  explicit EveryRow(SegmentSource& source) : source_(source) { source.rows_.clear(); }

  void offer(const Candidate& candidate) override {
    source_.rows_.push_back(candidate);
    if (source_.rows_.size() == kMaxSegmentRows) flush();
  }

  /// Returns whether every segment so far was still there.
  bool flush() {
    all_found_ = source_.segments_.find_tids(source_.rows_) && all_found_;
    for (const Candidate& row : source_.rows_) source_.offer(row);
    source_.rows_.clear();
    return all_found_;
  }

 private:
  SegmentSource& source_;
  bool all_found_ = true;
};

void SegmentSource::read_index(Relation index, Snapshot snapshot, TailConsumer* consumer) {
  // Any new row could be a nearest one, so a serializable scan conflicts with every insert.
  PredicateLockRelation(index, snapshot);
  contents_ = {index, Access::kSkipChecksum, consumer};
}

const Calibration* SegmentSource::calibration_for(const Search& search) {
  const InvertedFile* file = segments_.set_of(search.shape()).inverted_file();
  return file == nullptr || file->regions().empty()
             ? nullptr
             : segments_.manifest().calibration(search.shape());
}

Effort SegmentSource::effort_for(const Search& search, double depth) {
  const Calibration* calibration = calibration_for(search);
  if (calibration == nullptr || request_->recall >= 1) return {};
  return calibration->effort_for(*segments_.set_of(search.shape()).inverted_file(),
                                 search.options.metric, depth, request_->recall);
}

double SegmentSource::aim(Search& search, uint32 count, double depth) {
  const SegmentSet& set = segments_.set_of(search.shape());
  if (const InvertedFile* file = set.inverted_file()) search.regions = file->regions().size();
  const Calibration* calibration = calibration_for(search);
  search.selection.count = count;
  search.prunes = calibration != nullptr && calibration->prunes_under(search.options.metric);
  search.effort = effort_for(search, depth);
  if (!search.effort) return INFINITY;
  statistics().recall = request_->recall;
  return depth;
}

bool SegmentSource::reads_a_part() {
  const Search& search = request_->search;
  const Calibration* calibration = calibration_for(search);
  return calibration != nullptr && (calibration->prunes_under(search.options.metric) ||
                                    segments_.set_of(search.shape()).inverted_file()->axes() ||
                                    effort_for(search, request_->depth));
}

/// Readies searches for the segments that are new since the list was read, which it puts in added_.
void SegmentSource::move_on(SegmentList& list, std::span<Search> searches) {
  list.refresh(added_);
  for (Search& search : searches) search.regions = UINT32_MAX;
}

void SegmentSource::search_segments(Found& found) {
  Found* const alone[] = {&found};
  complete(segments_, alone, dispatcher_.run({segments_, {found.search, 1}}, found));
}

void SegmentSource::complete(SegmentList& list, std::span<Found* const> found,
                             Dispatcher::Skipped skipped) {
  for (;;) {
    bool whole = skipped.empty();
    for (Found* each : found) {
      rows_ = each->best.take();
      if (rows_.size() == each->search->selection.count)
        each->edge = std::min(each->edge.value_or(INFINITY), rows_.back().bound);
      whole = list.find_tids(rows_) && whole;
      each->rows.append_range(rows_);
    }
    if (whole) return;

    repeated_.clear();
    sinks_.assign_range(found);
    for (Found* each : found) {
      repeated_.push_back(*each->search);
      each->best = kernels::Selector<Candidate>(each->search->selection.count);
    }
    move_on(list, repeated_);
    skipped = dispatcher_.run({list, repeated_, added_}, sinks_);
  }
}

void SegmentSource::offer_all(const Found& found) {
  for (const Candidate& row : found.rows) offer(row);
  if (found.edge) end_round_at(*found.edge);
}

void SegmentSource::offer_every_score() {
  Search& search = request_->search;
  aim(search, UINT32_MAX, request_->depth);
  for (SegmentChoice only;; only = added_) {
    EveryRow sink(*this);
    const bool none_skipped = dispatcher_.run({segments_, {&search, 1}, only}, sink).empty();
    if (sink.flush() && none_skipped) return;
    move_on(segments_, {&search, 1});
  }
}

void SegmentSource::offer_unscored(uint32 count) {
  for (size_t i = 0; i < segments_.shapes().size();) {
    const Shape shape = segments_.shapes()[i++];
    const float bound = request_->fixed_bound(shape);
    if (request_->scores(shape) || !request_->wants(bound) || is_past_round(bound)) continue;
    const SegmentSet& set = segments_.set_of(shape);
    rows_.clear();
    for (const SetMember& member : set.members()) {
      for (uint32 slot = 0; slot < member.rows() && rows_.size() < count; ++slot)
        rows_.push_back({bound, member.number, slot});
    }
    if (rows_.size() == count) end_round_at(bound);
    const bool whole = segments_.find_tids(rows_);
    for (const Candidate& row : rows_) offer(row);
    if (whole) continue;
    move_on(segments_, {});
    i = 0;
  }
}

}  // namespace akin::pg
