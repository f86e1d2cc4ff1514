#include "src/core/ivf/inverted_file.h"

namespace akin {

InvertedFile::InvertedFile(Shape shape, std::vector<SetMember> members)
    : SegmentSet(shape, std::move(members)) {
  find_regions();
  place_runs();
}

std::optional<uint32_t> InvertedFile::find_region(RegionId id) const {
  const auto found = std::ranges::lower_bound(by_id_, std::pair(id, 0U));
  if (found == by_id_.end() || found->first != id) return std::nullopt;
  return found->second;
}

void InvertedFile::find_regions() {
  std::vector<std::pair<SegmentId, uint32_t>> bases;
  for (uint32_t position = 0; position < members().size(); ++position) {
    const SegmentHead& head = members()[position].head;
    if (is_base(head)) bases.emplace_back(summary_of(head).centre_id, position);
  }
  std::ranges::sort(bases);
  for (uint32_t i = 0; i < bases.size(); ++i) {
    const SegmentHead& head = members()[bases[i].second].head;
    if (i == 0 || bases[i].first != bases[i - 1].first) centre_ends_.push_back(i);
    ++centre_ends_.back();
    const RegionId id = head.array<Run>(kRunsSection).front().region;
    regions_.push_back({id, static_cast<uint32_t>(centre_ends_.size() - 1), 0, 0, 0});
    centroids_.push_back(head.array<std::byte>(kRegionCentroidSection).data());
    by_id_.emplace_back(id, i);
    base_rows_ += head.header().rows;
  }
  std::ranges::sort(by_id_);
  require_sound(std::ranges::adjacent_find(by_id_, {}, &std::pair<RegionId, uint32_t>::first) ==
                by_id_.end());
}

void InvertedFile::place_runs() {
  struct Found {
    uint32_t region;
    bool is_base;
    RegionRun run;
  };
  std::vector<Found> found;
  std::vector<uint32_t> counts(regions_.size());
  for (uint32_t position = 0; position < members().size(); ++position) {
    const SegmentHead& head = members()[position].head;
    const std::span runs = head.array<Run>(kRunsSection);
    if (head.header().rows == 0) {
      axes_ = position;
      continue;
    }
    if (runs.empty()) {
      loose_.push_back({position, 0, head.header().rows});
      continue;
    }
    least_norm_ = std::min(least_norm_, summary_of(head).least_norm);
    greatest_norm_ = std::max(greatest_norm_, summary_of(head).greatest_norm);
    const uint32_t pieces_offset = head.section(kPiecesSection).offset;
    const bool in_base = is_base(head);
    Run before{};
    for (const Run& run : runs) {
      const RowRange rows{position, before.end_row, run.end_row};
      const std::optional<uint32_t> region = find_region(run.region);
      append_range(region ? in_cells_ : strays_, rows);
      if (region) {
        ++counts[*region];
        found.push_back(
            {*region,
             in_base,
             {rows, static_cast<uint32_t>(pieces_offset + before.end_piece * sizeof(Piece)),
              static_cast<uint32_t>(run.end_piece - before.end_piece), run.radius}});
      }
      before = run;
    }
  }

  // A counting sort by region, which keeps the first place of each for its base.
  uint32_t end = 0;
  for (size_t i = 0; i < regions_.size(); end += counts[i++]) {
    regions_[i].first_run = end;
    regions_[i].last_run = end + 1;
  }
  runs_.resize(end);
  for (const Found& each : found) {
    RegionEntry& region = regions_[each.region];
    runs_[each.is_base ? region.first_run : region.last_run++] = each.run;
    region.radius = std::max(region.radius, each.run.radius);
  }
}

}  // namespace akin
