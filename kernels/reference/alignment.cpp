#include "kernels/reference/alignment.h"

#include <vector>

namespace akin::kernels::reference {
namespace {

/// Calls visit(row, column, score, deletion) for each cell, counting from 1, column by column.
template <class Visit>
void fill(const Scoring& scoring, const Tile& tile, Visit visit) {
  int32_t corner = tile.corner;
  for (uint32_t j = 0; j < tile.target.size(); ++j) {
    int32_t diagonal = corner;
    Edge above = tile.top[j];
    corner = above.score;
    for (uint32_t i = 0; i < tile.query.size(); ++i) {
      Edge& left = tile.left[i];
      int32_t score = diagonal + scoring.matrix[tile.query[i]][tile.target[j]];
      score = std::max({score, left.gap, above.gap, scoring.local ? 0 : kNoScore});
      visit(i + 1, j + 1, score, left.gap);
      diagonal = left.score;
      left = {score, std::max(left.gap - scoring.gap_extend, score - scoring.first_gap())};
      above = {score, std::max(above.gap - scoring.gap_extend, score - scoring.first_gap())};
    }
    tile.top[j] = above;
  }
}

/// Fills the whole matrix, outer edges included, and returns where the best alignment ends.
template <class Visit>
Path find_end(const Scoring& scoring, Residues query, Residues target, Visit visit) {
  Path end;
  end.score = kNoScore;
  const auto consider = [&](uint32_t i, uint32_t j, int32_t score, int32_t deletion) {
    visit(i, j, score, deletion);
    const bool query_done = i == query.size();
    const bool target_done = j == target.size();
    const bool may_end = scoring.local || (query_done && (target_done || scoring.free_target)) ||
                         (target_done && scoring.free_query);
    if (may_end && score >= end.score &&
        (score > end.score || std::pair(j, i) < std::pair(end.target_end, end.query_end))) {
      end.score = score;
      end.query_end = i;
      end.target_end = j;
    }
  };
  std::vector<Edge> top;
  std::vector<Edge> left;
  consider(0, 0, 0, kNoScore);
  for (uint32_t i = 1; i <= query.size(); ++i)
    consider(i, 0, left.emplace_back(scoring.left(i)).score, kNoScore);
  for (uint32_t j = 1; j <= target.size(); ++j)
    consider(0, j, top.emplace_back(scoring.top(j)).score, kNoScore);
  fill(scoring, {query, target, 0, top, left}, consider);
  return end;
}

}  // namespace

Peak sweep(const Scoring& scoring, const Tile& tile) {
  Peak peak;
  fill(scoring, tile, [&](uint32_t /*row*/, uint32_t column, int32_t score, int32_t /*deletion*/) {
    if (scoring.local) peak.raise({score, column - 1});
  });
  return peak;
}

int32_t score(const Scoring& scoring, Residues query, Residues target) {
  return find_end(scoring, query, target, [](auto... /*cell*/) {}).score;
}

Path trace(const Scoring& scoring, Residues query, Residues target) {
  std::vector<Edge> cells((query.size() + 1) * (target.size() + 1));
  const auto cell = [&](size_t i, size_t j) -> Edge& { return cells[j * (query.size() + 1) + i]; };
  Path path = find_end(
      scoring, query, target,
      [&](size_t i, size_t j, int32_t score, int32_t deletion) { cell(i, j) = {score, deletion}; });

  uint32_t i = path.query_end;
  uint32_t j = path.target_end;
  while (i > 0 && j > 0 && !(scoring.local && cell(i, j).score == 0)) {
    const Edge here = cell(i, j);
    if (here.score == cell(i - 1, j - 1).score + scoring.matrix[query[i - 1]][target[j - 1]]) {
      path.steps += 'M';
      --i;
      --j;
      continue;
    }
    const bool deletion = here.score == here.gap;
    int32_t cost = scoring.gap_open;
    do {
      path.steps += deletion ? 'D' : 'I';
      --(deletion ? j : i);
      cost += scoring.gap_extend;
    } while (cell(i, j).score - cost != here.score);
  }
  if (!scoring.free_query) path.steps.append(i, 'I');
  if (!scoring.free_target) path.steps.append(j, 'D');
  std::reverse(path.steps.begin(), path.steps.end());
  return path;
}

}  // namespace akin::kernels::reference
