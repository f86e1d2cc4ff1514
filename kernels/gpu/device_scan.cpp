// The host's side of the vector scan on a GPU: which blocks each query gets, and the transfers.
//
// Rows that are ordered against the stages can overflow a query's buffer. Its threshold still
// holds, and has fallen, so that query runs again from there.

#include <numeric>
#include <stdexcept>
#include <utility>

#include "kernels/gpu/device.h"
#include "kernels/gpu/scan_stages.h"

namespace akin::kernels::gpu {
namespace {

/// One query's pass over a block costs about half of a tile's, which reads both planes.
constexpr size_t kPassesPerTile = 2;

/// The blocks that the queries scan.
class BlockLists {
 public:
  explicit BlockLists(const ScanJob& job) : job_(job), longest_(job.blocks()) {
    if (pays_to_follow_lists()) {
      own_.resize(job.selections.size());
      for (size_t part = 0, i = 0; part < job.parts.size(); ++part) {
        for (; i < job.query_list_ends[part]; ++i) list(job.parts[part], own_[job.query_lists[i]]);
      }
      longest_ = std::ranges::max_element(own_, {}, &List::size)->size();
    } else if (!job.masks.empty()) {
      for (const ScanPart& part : job.parts) list(part, shared_);
      longest_ = shared_.size();
    }
  }

  uint32_t longest() const { return longest_; }

  /// Where each of these queries' own lists starts, and the last one ends. Empty if they share one.
  Slot<uint32_t> input_starts(Transfer& transfer, std::span<const uint32_t> queries) const {
    if (own_.empty()) return {};
    return transfer.input<uint32_t>(queries.size() + 1, [this, queries](uint32_t* starts) {
      starts[0] = 0;
      for (size_t i = 0; i < queries.size(); ++i)
        starts[i + 1] = starts[i] + own_[queries[i]].size();
    });
  }

  /// Empty if they scan all blocks.
  Slot<ListedBlock> input_blocks(Transfer& transfer, std::span<const uint32_t> queries) const {
    if (own_.empty()) return transfer.input<ListedBlock>(shared_);
    size_t blocks = 0;
    for (const uint32_t query : queries) blocks += own_[query].size();
    return transfer.input<ListedBlock>(blocks, [this, queries](ListedBlock* to) {
      for (const uint32_t query : queries) to = std::ranges::copy(own_[query], to).out;
    });
  }

 private:
  using List = std::vector<ListedBlock>;

  bool pays_to_follow_lists() const {
    const size_t queries = job_.selections.size();
    if (job_.query_lists.empty() || job_.query_lists.size() == job_.parts.size() * queries)
      return false;
    size_t passes = 0;
    for (size_t part = 0, before = 0; part < job_.parts.size(); ++part) {
      const size_t end = job_.query_list_ends[part];
      passes += (end - std::exchange(before, end)) * blocks_for(job_.parts[part].rows);
    }
    return passes <= kPassesPerTile * job_.blocks() * groups_for(queries, kManyQueries);
  }

  void list(const ScanPart& part, List& blocks) const {
    for (uint32_t block = 0; block < blocks_for(part.rows); ++block) {
      if (const RowMask rows = job_.live_rows(part, block); rows != 0)
        blocks.push_back({rows, part.first_block + block});
    }
  }

  const ScanJob& job_;
  uint32_t longest_;
  List shared_;            // under masks
  std::vector<List> own_;  // for each query, or none
};

/// Writes one frame's codes of some queries, in the order of query_word.
void interleave(const int8_t* codes, uint32_t dims, std::span<const uint32_t> queries, int* to) {
  constexpr size_t kUnitBytes = kUnitSteps * kStepDims;
  const size_t bytes = padded_dims(dims);
  const uint32_t whole = steps_for(dims) / kUnitSteps * kUnitSteps;
  std::fill(to + query_word(0, whole, queries.size()),
            to + query_word(0, query_steps(steps_for(dims)), queries.size()), 0);
  for (size_t i = 0; i < queries.size(); ++i) {
    const int8_t* from = codes + queries[i] * bytes;
    int* unit = to + query_word(i, 0, queries.size());
    for (uint32_t step = 0; step < whole; step += kUnitSteps, unit += queries.size() * kUnitSteps)
      std::memcpy(unit, from + size_t{step} * kStepDims, kUnitBytes);
    std::memcpy(unit, from + size_t{whole} * kStepDims, bytes % kUnitBytes);
  }
}

class GpuScan {
 public:
  GpuScan(const ScanJob& job, const BlockLists& lists, const ScanStages& stages)
      : job_(job), lists_(lists), stages_(stages), pending_(job.selections.size()) {
    result_.keys.resize(pending_.size());
    std::iota(pending_.begin(), pending_.end(), 0);
    wanted_.reserve(pending_.size());
    for (const Selection& selection : job.selections)
      wanted_.push_back({~Key{0}, selection.limit, selection.count, 0, 0});
  }

  /// Takes the queries of one metric that have yet to run. None once the result is whole.
  std::vector<uint32_t> take_pending() {
    if (pending_.empty()) return {};
    const Metric metric = job_.terms[pending_.front()].metric;
    const auto same = std::ranges::partition(
        pending_, [&](uint32_t query) { return job_.terms[query].metric != metric; });
    std::vector<uint32_t> taken(same.begin(), same.end());
    pending_.erase(same.begin(), same.end());
    return taken;
  }

  /// Returns what takes the results, once they have arrived.
  std::function<void()> start(Transfer& transfer, std::span<const uint32_t> queries) {
    const size_t count = queries.size();
    const size_t all = job_.selections.size();
    const size_t frames = job_.terms.size() / all;
    const size_t words = count * query_steps(steps_for(job_.dims));
    const auto starts = lists_.input_starts(transfer, queries);
    const auto listed = lists_.input_blocks(transfer, queries);
    const auto parts = transfer.input(job_.parts);
    const auto terms = transfer.input<QueryTerms>(frames * count, [&](QueryTerms* to) {
      for (size_t frame = 0; frame < frames; ++frame) {
        for (const uint32_t query : queries) *to++ = job_.terms[frame * all + query];
      }
    });
    // A tile of queries may be read past the last one.
    const auto codes =
        transfer.input<int>(frames * words + kManyQueries * kUnitSteps, [&](int* to) {
          for (size_t frame = 0; frame < frames; ++frame) {
            interleave(&job_.codes[frame * all * padded_dims(job_.dims)], job_.dims, queries,
                       to + frame * words);
          }
        });
    const auto states = transfer.input<QueryState>(count, [&](QueryState* to) {
      for (const uint32_t query : queries) *to++ = wanted_[query];
    });
    const auto best = transfer.output<Key>(count * stages_.kept());
    const auto keys = stages_.trims() ? transfer.scratch<Key>(count * stages_.capacity()) : best;
    transfer.upload();

    stages_.launch(transfer,
                   {.parts = transfer.on_device(parts),
                    .listed = listed.count == 0 ? nullptr : transfer.on_device(listed),
                    .list_starts = starts.count == 0 ? nullptr : transfer.on_device(starts),
                    .terms = transfer.on_device(terms),
                    .codes = transfer.on_device(codes),
                    .states = transfer.on_device(states),
                    .keys = transfer.on_device(keys),
                    .capacity = static_cast<uint32_t>(stages_.capacity()),
                    .part_count = static_cast<uint32_t>(job_.parts.size()),
                    .metric = job_.terms[queries.front()].metric,
                    .dims = job_.dims,
                    .queries = static_cast<uint32_t>(count),
                    .frames = static_cast<uint32_t>(frames)},
                   transfer.on_device(best));
    transfer.download(states);
    return [=, this, &transfer] {
      for (size_t i = 0; i < count; ++i) {
        finish(queries[i], transfer.on_host(states)[i],
               transfer.on_host(best).subspan(i * stages_.kept(), stages_.kept()));
      }
    };
  }

  ScanResult take_result() { return std::move(result_); }

 private:
  void finish(uint32_t query, const QueryState& state, std::span<const Key> best) {
    if (state.found > best.size() ||
        (state.overflowed != 0 && state.threshold >= wanted_[query].threshold)) {
      throw std::runtime_error("the device selected the wrong number of rows");
    }
    if (state.overflowed != 0) {
      wanted_[query] = {state.threshold, state.limit, state.count, 0, 0};
      return pending_.push_back(query);
    }
    std::vector<Key>& keys = result_.keys[query];
    keys.assign(best.begin(), best.begin() + state.found);
    if (!std::ranges::is_sorted(keys)) std::ranges::sort(keys);
    keys.resize(std::min<size_t>(keys.size(), state.count));
  }

  const ScanJob& job_;
  const BlockLists& lists_;
  const ScanStages& stages_;
  std::vector<uint32_t> pending_;
  std::vector<QueryState> wanted_;
  ScanResult result_;
};

}  // namespace

ScanResult GpuDevice::scan(const ScanJob& job) {
  if (job.selections.size() >= tuning_.wide_queries) check_wide_filters();
  const BlockLists lists(job);
  if (lists.longest() == 0) return {std::vector<std::vector<Key>>(job.selections.size())};
  const ScanStages stages(properties_, tuning_,
                          std::ranges::max(job.selections, {}, &Selection::count).count,
                          lists.longest());
  size_t most =
      std::clamp<size_t>(scratch_bytes() / sizeof(Key) / stages.capacity(), 1, kMaxGridSide);
  if (most > kWideQueries) most -= most % kWideQueries;

  GpuScan scan(job, lists, stages);
  for (std::vector<uint32_t> queries; !(queries = scan.take_pending()).empty();) {
    in_pieces(queries.size(), most, [&](Transfer& transfer, size_t first, size_t last) {
      return scan.start(transfer, std::span(queries).subspan(first, last - first));
    });
  }
  return scan.take_result();
}

void GpuDevice::arrange_for_scans(std::byte* blocks, uint32_t count, uint32_t dims) {
  if (!properties_.splits_codes || steps_for(dims) < kChunkSteps) return;
  const size_t bytes = block_bytes(dims);
  in_pieces(count, piece_items(bytes), [&](Transfer& transfer, size_t first, size_t last) {
    const auto copy = transfer.scratch<std::byte>((last - first) * bytes);
    transfer.upload();
    transfer.copy(blocks + first * bytes, copy);
    transfer.launch(Kernel::kSplitCodes, {last - first},
                    SplitArguments{transfer.on_device(copy), blocks + first * bytes, dims});
    return [] {};
  });
}

}  // namespace akin::kernels::gpu
