#include "src/pg/offload/backend_search.h"

#include "src/pg/offload/cached_reader.h"

namespace akin::pg {

void BackendSearch::score(SegmentChoice segments) {
  std::vector<const Search*> searches;
  for (Search& search : run_.searches) {
    search.selection.limit = std::min(search.selection.limit, run_.sinks[searches.size()]->limit());
    searches.push_back(&search);
  }
  const SegmentSet& all = run_.store->set_of(searches.front()->shape());
  std::unique_ptr<const SegmentSet> some;
  if (segments) {
    std::vector<uint32> numbers(segments->begin(), segments->end());
    std::ranges::sort(numbers);
    std::vector<SetMember> members;
    std::ranges::copy_if(all.members(), std::back_inserter(members), [&](const SetMember& member) {
      return std::ranges::binary_search(numbers, member.number);
    });
    some = open_segments(all.shape(), std::move(members));
  }
  check_for_interrupts();
  CachedReader reader(*run_.store, run_.gone, searches.size());
  SearchResults results = akin::search(link_.here(), reader, some ? *some : all, searches);
  found_ = std::move(results.candidates);
  link_.statistics.timing.kernel_ms += results.ms - reader.store_ms();
  link_.statistics.timing.transfer_ms += reader.store_ms();
  link_.statistics.scored += results.rows;
}

void BackendSearch::search(SegmentChoice segments) {
  score(segments);
  for (size_t i = 0; i < found_.size(); ++i) {
    for (const Candidate& candidate : found_[i]) run_.sinks[i]->offer(candidate);
  }
  found_.clear();
}

}  // namespace akin::pg
