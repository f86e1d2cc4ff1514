// Rows for the tests of an inverted file, and what all of those check.
#pragma once

#include "test/unit/memory_index.h"

namespace akin::test {

inline constexpr Metric kMetrics[] = {Metric::kL2, Metric::kDot, Metric::kCosine};
inline constexpr size_t kQueries = 200;

/// Forty clusters, whose variance falls off over the axes.
inline Rows structured(size_t count, uint32_t dims, bool unit, std::mt19937& random) {
  const std::vector<float> centres = make_rows(Shape::kNormal, 40, dims, random);
  Rows rows{make_rows(Shape::kNormal, count, dims, random), dims};
  for (size_t i = 0; i < count; ++i) {
    const std::span row = std::span(rows.values).subspan(i * dims, dims);
    const float* centre = &centres[random() % 40 * dims];
    for (size_t dim = 0; dim < dims; ++dim)
      row[dim] = (row[dim] + 2 * centre[dim]) / static_cast<float>(dim + 1);
    const auto norm = static_cast<float>(unit ? l2_norm(row) : 1);
    for (float& value : row) value /= norm;
  }
  return rows;
}

enum History { kBuilt, kGrown };

/// Puts all but the first kQueries rows in the index.
inline void fill(MemoryIndex& index, const Rows& rows, History history) {
  if (history == kBuilt) return index.build(rows, kQueries, rows.size());
  index.insert(rows, kQueries, rows.size());
}

inline std::multiset<uint64_t> labels_from(size_t first, size_t last) {
  std::multiset<uint64_t> labels;
  for (size_t i = first; i < last; ++i) labels.insert(i);
  return labels;
}

inline double value_of(Metric metric, Floats a, Floats b) {
  if (metric == Metric::kL2) return l2_distance(a, b);
  return -(metric == Metric::kDot ? inner_product : cosine_similarity)(a, b);
}

inline Search search_for(Floats query, Metric metric, uint32_t count) {
  return {.row = OwnedRow(query), .options = {metric}, .selection = {count}};
}

/// What the executor relies on: a row that is not returned lies at or past the last bound, or past
/// the limit. Returns the share of the rows that were scored.
inline double expect_nothing_lost(MemoryIndex& index, const Rows& rows, Metric metric) {
  const std::multiset<uint64_t> live = index.labels();
  std::vector<Search> searches;
  for (size_t i = 0; i < 12; ++i) {
    Search& one = searches.emplace_back(search_for(rows[i * 30], metric, i % 4 == 0 ? 200 : 12));
    one.prunes = true;
    if (i % 6 != 1) continue;
    one.selection = {5000, index.search({&one, 1}).candidates[0].back().bound};
  }
  const SearchResults together = index.search(searches);
  for (size_t i = 0; i < searches.size(); ++i) {
    Search& one = searches[i];
    for (const auto& found : {together.candidates[i], index.search({&one, 1}).candidates[0]}) {
      std::set<uint64_t> labels;
      for (const Candidate& row : found) labels.insert(index.label(row));
      EXPECT_EQ(std::adjacent_find(found.begin(), found.end(), std::not_fn(std::less())),
                found.end());
      const float edge =
          found.size() == one.selection.count ? found.back().bound : one.selection.limit;
      size_t lost = 0;
      for (const uint64_t row : live)
        lost +=
            !labels.contains(row) && value_of(metric, one.row.floats(), rows[row]) < edge ? 1 : 0;
      EXPECT_EQ(lost, 0U) << "query " << i;
    }
  }
  return static_cast<double>(together.rows) / static_cast<double>(searches.size() * rows.size());
}

}  // namespace akin::test
