#include "src/core/ivf/external_partition.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "src/core/clustering/lloyd.h"
#include "src/core/ivf/centroid_index.h"
#include "src/core/ivf/hierarchical_kmeans.h"

namespace akin {
namespace {

/// The first level of a CentroidIndex for more would cost a row more than its second does.
constexpr size_t kMostCells = 32768;
/// A larger chunk of a pass would only fall out of the last-level cache.
constexpr size_t kMostChunkBytes = size_t{16} << 20;
/// The positions and labels that k-means keeps for each row in memory.
constexpr size_t kRowOverhead = 5 * sizeof(uint32_t);
/// With room for fewer, rows could be divided into too few branches at a time.
constexpr size_t kFewestResidentRows = 8 * kRowsPerCentroid;

/// Half of the budget is for rows, and a fifth for centroids. While rows are assigned, a chunk of
/// them takes only an eighth, and the index of the centroids takes the rest of their half.
struct Limits {
  Limits(const RowFile& rows, CellSizes sizes, size_t budget_bytes)
      : resident_rows(std::max({budget_bytes / 2 / (rows.row_bytes() + kRowOverhead),
                                size_t{sizes.region_rows}, kFewestResidentRows})),
        chunk_rows(std::min(resident_rows / 4, kMostChunkBytes / rows.row_bytes())),
        cells(std::min(resident_rows * 2 / 5, kMostCells)) {}

  size_t resident_rows;
  size_t chunk_rows;
  size_t cells;
};

/// Appends each row of a chunk to the file that its label names.
void distribute(ExecutionContext& work, const EncodedRows& chunk, std::span<const uint32_t> labels,
                std::span<RowFile> files) {
  const Members members(all_picks(labels.size()), labels, files.size());
  for (size_t i = 0; i < files.size(); ++i) {
    work.pause();
    files[i].append(chunk, members[i]);
  }
}

std::vector<RowFile> files_like(const RowFile& rows, size_t count) {
  std::vector<RowFile> files;
  while (files.size() < count) files.push_back(rows.another());
  return files;
}

class ExternalPartition {
 public:
  ExternalPartition(ExecutionContext& work, CellSizes sizes, Limits limits,
                    const VisitRegions& visit)
      : work_(work), sizes_(sizes), limits_(limits), visit_(visit) {}

  void run(RowFile rows) {
    const uint64_t cells = sizes_.cells_for(rows.size());
    if (cells > limits_.cells) {
      for (RowFile& part : split(std::move(rows), limits_.cells * sizes_.cell_rows))
        run(std::move(part));
    } else if (rows.size() <= limits_.resident_rows) {
      RowBuffer buffer;
      const EncodedRows all = rows.read(work_, 0, rows.size(), buffer);
      visit_(all, partition(work_, all, all_picks(rows.size()), sizes_));
    } else {
      const Centroids centroids = train(draw_sample(rows, kRowsPerCentroid * cells), cells);
      sort_into_regions(std::move(rows), centroids);
    }
  }

 private:
  /// Divides rows by k-means into parts, of which most have at most `part_rows`. None is empty, and
  /// each is smaller than the whole.
  std::vector<RowFile> split(RowFile rows, uint64_t part_rows) {
    const size_t branches = std::min({2 * kernels::groups_for(rows.size(), part_rows),
                                      kMostBranches, limits_.resident_rows / kRowsPerCentroid});
    const CentroidPanel panel = [&] {
      RowBuffer buffer;
      const EncodedRows sample = rows.sample(work_, kRowsPerCentroid * branches, buffer);
      return CentroidPanel(train_centroids(
          work_, sample.coded(), shaping_rows(sample, all_picks(sample.rows.size())), branches));
    }();
    std::vector<RowFile> parts = files_like(rows, panel.size());
    rows.scan(work_, limits_.chunk_rows, [&](const EncodedRows& chunk) {
      distribute(work_, chunk, panel.label(work_, chunk.coded(), all_picks(chunk.rows.size())),
                 parts);
    });
    RowFile& largest = *std::ranges::max_element(parts, {}, &RowFile::size);
    if (is_undivided(largest.size(), rows.size())) {
      rows = std::exchange(largest, rows.another());
      std::ranges::move(deal(rows, branches), std::back_inserter(parts));
    }
    std::erase_if(parts, [](const RowFile& part) { return part.size() == 0; });
    return parts;
  }

  /// Divides rows in turn, as cards are dealt.
  std::vector<RowFile> deal(const RowFile& rows, size_t count) {
    std::vector<RowFile> parts = files_like(rows, count);
    uint64_t dealt = 0;
    rows.scan(work_, limits_.chunk_rows, [&](const EncodedRows& chunk) {
      std::vector<uint32_t> labels(chunk.rows.size());
      for (uint32_t& label : labels) label = dealt++ % count;
      distribute(work_, chunk, labels, parts);
    });
    return parts;
  }

  /// Up to about `count` of the rows that shape cells, and at least one.
  RowFile draw_sample(const RowFile& rows, uint64_t count) {
    RowFile sample = rows.another();
    uint64_t seen = 0;
    rows.scan(work_, limits_.chunk_rows, [&](const EncodedRows& chunk) {
      seen += chunk.rows.size();
      const uint64_t due = seen * count / rows.size() - sample.size();
      sample.append(chunk, sample_picks(shaping_rows(chunk, all_picks(chunk.rows.size())), due));
    });
    return sample;
  }

  Centroids train(RowFile sample, size_t count) {
    if (sample.size() <= limits_.resident_rows) {
      RowBuffer buffer;
      const EncodedRows all = sample.read(work_, 0, sample.size(), buffer);
      return train_centroids(work_, all.coded(), all_picks(sample.size()), count);
    }
    Centroids centroids(sample.dims());
    centroids.reserve(count);
    std::vector<RowFile> branches;
    add_branches(std::move(sample), count, centroids, branches);
    polish(branches, centroids);
    return centroids;
  }

  /// Adds up to `count` centroids, and the parts of the sample, each of which fits in memory.
  void add_branches(RowFile sample, size_t count, Centroids& centroids,
                    std::vector<RowFile>& branches) {
    if (sample.size() > limits_.resident_rows) {
      Shares shares(count, sample.size());
      for (RowFile& part : split(std::move(sample), limits_.resident_rows)) {
        const size_t share = shares.next(part.size());
        add_branches(std::move(part), share, centroids, branches);
      }
      return;
    }
    RowBuffer buffer;
    const EncodedRows all = sample.read(work_, 0, sample.size(), buffer);
    add_hierarchy(work_, all.coded(), all_picks(sample.size()), count, centroids);
    branches.push_back(std::move(sample));
  }

  /// A centroid's rows come mostly from one branch, so its running mean is seldom rounded.
  void polish(std::span<const RowFile> branches, Centroids& centroids) {
    std::optional<CentroidIndex> index;
    const auto assign = [&] {
      index.emplace(work_, centroids);
      return false;
    };
    const auto update = [&] {
      std::vector<uint32_t> weights(centroids.size());
      for (const RowFile& branch : branches) {
        branch.scan(work_, limits_.chunk_rows, [&](const EncodedRows& chunk) {
          const std::vector<uint32_t> picks = all_picks(chunk.rows.size());
          const Members members(picks, index->label(work_, chunk.coded(), picks), centroids.size());
          centroids.move_to_means(work_, chunk.coded(), members, weights);
        });
      }
      return false;
    };
    assign();
    iterate_lloyd(kPolishIterations, update, assign);
  }

  /// Writes each row's cell to `labels`, and returns the cells' sizes.
  std::vector<uint64_t> assign_rows(const RowFile& rows, const Centroids& centroids,
                                    TempFile& labels) {
    const CentroidIndex index(work_, centroids);
    std::vector<uint64_t> counts(centroids.size());
    rows.scan(work_, limits_.chunk_rows, [&](const EncodedRows& chunk) {
      const std::vector<uint32_t> cells =
          index.label(work_, chunk.coded(), all_picks(chunk.rows.size()));
      for (const uint32_t cell : cells) ++counts[cell];
      labels.append(std::as_bytes(std::span(cells)));
    });
    return counts;
  }

  /// Some regions that follow each other, and fit in memory together.
  struct Batch {
    size_t first_cell;                ///< in the plan
    std::vector<size_t> region_ends;  ///< counted in cells, from the first
    std::unique_ptr<TempFile> cells;  ///< of each row, counted likewise
  };

  std::vector<Batch> plan_batches(const RegionPlan& plan, const RowFile& rows) const {
    std::vector<Batch> batches;
    size_t first = 0;
    for (const size_t last : plan.region_ends) {
      if (batches.empty() ||
          plan.start(last) - plan.start(batches.back().first_cell) > limits_.resident_rows)
        batches.push_back({first, {}, rows.make_temp_file()});
      batches.back().region_ends.push_back(last - batches.back().first_cell);
      first = last;
    }
    return batches;
  }

  /// Returns the rows of each batch.
  std::vector<RowFile> fill_batches(RowFile rows, std::unique_ptr<TempFile> labels,
                                    const RegionPlan& plan, std::span<Batch> batches) {
    // For each centroid, the cell of the plan that takes its rows. One that was cut has several.
    std::vector<uint32_t> filling(std::ranges::max(plan.cells) + 1);
    std::vector<uint32_t> room(plan.cells.size());
    std::vector<uint32_t> batch_of(plan.cells.size());
    for (size_t cell = plan.cells.size(), batch = batches.size() - 1; cell-- > 0;) {
      if (cell < batches[batch].first_cell) --batch;
      filling[plan.cells[cell]] = cell;
      room[cell] = plan.ends[cell] - plan.start(cell);
      batch_of[cell] = batch;
    }

    std::vector<RowFile> files = files_like(rows, batches.size());
    uint64_t done = 0;
    rows.scan(work_, limits_.chunk_rows, [&](const EncodedRows& chunk) {
      std::vector<uint32_t> cells(chunk.rows.size());
      labels->read(done * sizeof(uint32_t), std::as_writable_bytes(std::span(cells)));
      done += cells.size();
      std::vector<uint32_t> targets;
      for (uint32_t& label : cells) {
        const uint32_t cell = filling[label];
        if (--room[cell] == 0) ++filling[label];
        targets.push_back(batch_of[cell]);
        label = cell - batches[targets.back()].first_cell;
      }
      distribute(work_, chunk, targets, files);
      const Members dealt(cells, targets, batches.size());
      for (size_t i = 0; i < batches.size(); ++i) batches[i].cells->append(std::as_bytes(dealt[i]));
    });
    return files;
  }

  void sort_into_regions(RowFile rows, const Centroids& centroids) {
    std::unique_ptr<TempFile> labels = rows.make_temp_file();
    const RegionPlan plan =
        plan_regions(work_, centroids, assign_rows(rows, centroids, *labels), sizes_.region_rows);
    std::vector<Batch> batches = plan_batches(plan, rows);
    std::vector<RowFile> files = fill_batches(std::move(rows), std::move(labels), plan, batches);

    RowBuffer buffer;
    files.front().reset(buffer, std::ranges::max_element(files, {}, &RowFile::size)->size());
    for (size_t i = 0; i < batches.size(); ++i) {
      // Moved here, they give their space back while the index grows.
      const RowFile file = std::move(files[i]);
      Batch batch = std::move(batches[i]);
      const EncodedRows all = file.read(work_, 0, file.size(), buffer);
      std::vector<uint32_t> cells(file.size());
      batch.cells->read(0, std::as_writable_bytes(std::span(cells)));
      const Members members(all_picks(cells.size()), cells, batch.region_ends.back());
      Partition part{.region_ends = std::move(batch.region_ends)};
      for (size_t cell = 0; cell < members.size(); ++cell)
        part.add_cell(all.centre, centroids, plan.cells[batch.first_cell + cell], members[cell]);
      visit_(all, part);
    }
  }

  ExecutionContext& work_;
  CellSizes sizes_;
  Limits limits_;
  const VisitRegions& visit_;
};

}  // namespace

void partition_externally(ExecutionContext& work, RowFile rows, CellSizes sizes,
                          size_t budget_bytes, const VisitRegions& visit) {
  if (rows.size() == 0) return;
  const Limits limits(rows, sizes, budget_bytes);
  ExternalPartition(work, sizes, limits, visit).run(std::move(rows));
}

}  // namespace akin
