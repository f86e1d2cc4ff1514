#include "src/pg/executor/sources/segment_source.h"

#include "src/pg/index/tail.h"

extern "C" {
#include <storage/predicate.h>
}

namespace akin::pg {

void SegmentSource::read_index(
    Snapshot snapshot, const std::function<void()>& restart,
    const std::function<void(const ItemPointerData&, const Row&)>& visit) {
  Relation index = segments_.index;
  // Any new row could be a nearest one, so a serializable scan conflicts with every insert.
  PredicateLockRelation(index, snapshot);
  for (;;) {
    const Meta& meta = meta_ = read_meta(index);
    restart();
    if (meta.tail_rows > 0) {
      TailReader tail(index, meta, Access::kSkipChecksum);
      while (tail.next()) visit(tail.tid(), tail.row());
      if (tail.overtaken()) continue;
    }
    return read_directory(index, meta, segments_.directory);
  }
}

const Calibration* SegmentSource::calibration_for(const Search& search) const {
  const Calibration* found =
      std::ranges::find(meta_.calibrations, search.vector.size(), &Calibration::dims);
  return found != std::end(meta_.calibrations) && found->dims != 0 ? found : nullptr;
}

double SegmentSource::aim(Search& search, uint32 count, double depth) {
  const Calibration* calibration = calibration_for(search);
  search.selection.count = count;
  search.prunes = calibration != nullptr && calibration->prunes_under(search.options.metric);
  search.budget = calibration != nullptr && request_->recall < 1
                      ? calibration->budget_for(search.options.metric, depth, request_->recall)
                      : 0;
  if (search.budget == 0) return INFINITY;
  search.budget = std::max(search.budget, count);  // since a short round stands for the end
  statistics().recall = request_->recall;
  return depth;
}

bool SegmentSource::reads_a_part() const {
  const Calibration* calibration = calibration_for(request_->search);
  const Metric metric = request_->search.options.metric;
  return calibration != nullptr &&
         (calibration->prunes_under(metric) ||
          (request_->recall < 1 &&
           calibration->budget_for(metric, request_->depth, request_->recall) > 0));
}

void SegmentSource::search_segments(uint32 count, CandidateSink& sink) {
  depth_ = aim(request_->search, count, request_->depth);
  dispatcher_.run({segments_, {&request_->search, 1}}, sink);
}

void SegmentSource::offer_unscored(uint32 count) {
  for (uint32 segment = 0; segment < segments_.directory.size(); ++segment) {
    const DirectoryEntry& entry = segments_.directory[segment];
    const float bound = request_->fixed_bound(entry.shape);
    if (request_->scores(entry.shape) || !request_->wants(bound)) continue;
    for (uint32 slot = 0; slot < std::min(entry.rows, count); ++slot) offer({bound, segment, slot});
  }
}

uint64 SegmentSource::segment_rows() const {
  uint64 rows = 0;
  for (const DirectoryEntry& entry : segments_.directory) rows += entry.rows;
  return rows;
}

ItemPointerData SegmentSource::tid_in_index(const Candidate& candidate) const {
  return read_tid(segments_.index, segments_.directory[candidate.segment], candidate.slot);
}

}  // namespace akin::pg
