// Resident k-means on a GPU: the rounds of its seeding, and its steps.

#include <cassert>
#include <utility>

#include "kernels/gpu/resident_points.h"
#include "kernels/sum_planes.h"

namespace akin::kernels::gpu {
namespace {

/// A round's pairs come to the host at most so many at a time, in 16 MB.
constexpr size_t kListedPairs = size_t{1} << 20;
/// A thread files so many captures in about the time that it takes to wake.
constexpr size_t kTaskPairs = 16384;
/// If more than one point in so many changed cluster, the centroids will move so far that a point's
/// own bounds its distance badly. A product to guess a nearer one then costs less than it saves.
constexpr size_t kRestlessShare = 4;

class GpuKMeans final : public GpuPoints, public ResidentKMeans {
 public:
  GpuKMeans(GpuDevice& device, const KMeansPlan& job)
      : GpuPoints(device, job.points, job.points.count, std::max(job.k, job.most_candidates)),
        k_(job.k),
        fuzz_(job.fuzz),
        pair_capacity_(std::min(kListedPairs, size_t{job.most_members} * job.most_candidates)) {
    assert(k_ <= kLongestSide && size_t{job.most_candidates} * kResidentTile <= kListedPairs);
    plan(both_, 2 * size_t{k_});
    plan(centroid_codes_, k_);
    plan(labels_, count_);
    plan(counted_, count_, true);
    plan(distances_, std::min<size_t>(count_, rows_against(k_)));
    plan(reaches_, std::min<size_t>(count_, rows_against(k_)));
    plan(sums_, size_t{k_} * stride_ * kSumPlanes, true);
    plan(sizes_, k_, true);
    plan(members_, job.most_members);
    plan(member_codes_, job.most_members);
    plan(candidate_codes_, job.most_candidates);
    plan(pairs_, pair_capacity_);
  }

  void set_sample(std::span<const uint32_t> members) override {
    write(members_, members);
    run([&](Transfer& transfer) {
      encode(transfer, vectors_, members_, member_codes_, 0, members.size());
      return [] {};
    });
  }

  void capture(const CaptureJob& job, cpu::ThreadPool& threads) override {
    size_t most = columns_against(job.candidates.size());
    for (size_t first = job.first; first < job.last;) {
      const size_t last = std::min(job.last, first + most);
      std::vector<PairRun> runs;
      const size_t count = list_pairs(job, first, last, runs);
      if (count > pair_capacity_) {
        const size_t parts = count / pair_capacity_ + 1;
        most = groups_for((last - first) / parts, kResidentTile) * kResidentTile;
        continue;
      }
      if (count > 0) measure_pairs(job, count, runs, threads);
      first = last;
    }
  }

  size_t assign(size_t first, size_t last) override {
    if (first == 0) {
      first_mean_ = k_ - first_mean_;
      guessing_ = std::exchange(written_, false) || moves_ > count_ / kRestlessShare;
      moves_ = 0;
    }
    const size_t before = moves_;
    const size_t labels = last == count_ ? k_ : 0;
    run([&](Transfer& transfer) {
      const auto pairs = transfer.input<PointPair>(2 * labels, [&](PointPair* to) {
        for (uint32_t label = 0; label < labels; ++label) {
          *to++ = {first_mean_ + label, k_ - first_mean_ + label};
          *to++ = {first_mean_ + label, first_mean_ + (label + 1) % k_};
        }
      });
      const auto moves = transfer.input<uint32_t>(1, [](uint32_t* to) { *to = 0; });
      const auto sizes = transfer.output<uint32_t>(labels);
      const auto gaps = transfer.output<Capture>(2 * labels);
      transfer.upload();
      if (first == 0) encode(transfer, centroids(), nullptr, centroid_codes_, 0, k_);
      for (size_t from = first; from < last; from += rows_against(k_)) {
        launch_assignment(transfer, from, std::min(last, from + rows_against(k_)),
                          transfer.on_device(moves));
      }
      if (labels > 0) {
        transfer.launch(
            Kernel::kTakeMeans, {k_},
            MeansArguments{sums_, sizes_, centroids(), mean_at(0), transfer.on_device(sizes)});
        transfer.launch(Kernel::kMeasureGaps, {groups_for(pairs.count, kGroupQuads)},
                        GapArguments{{both_.values, nullptr, stride_},
                                     nullptr,
                                     nullptr,
                                     transfer.on_device(pairs),
                                     transfer.on_device(gaps),
                                     2 * k_});
      }
      transfer.download(moves);
      return [&, moves, sizes, gaps] {
        moves_ += transfer.on_host(moves)[0];
        means_ = {{transfer.on_host(sizes).begin(), transfer.on_host(sizes).end()}, {}, {}};
        for (size_t label = 0; label < labels; ++label) {
          means_.squared_shifts.push_back(transfer.on_host(gaps)[2 * label].square);
          means_.squared_gaps.push_back(transfer.on_host(gaps)[2 * label + 1].square);
        }
      };
    });
    return moves_ - before;
  }

  const Means& means() const override { return means_; }

  void write_means(size_t first, std::span<const float> values) override {
    std::vector<float> padded(values.size() / dims_ * stride_);
    pad(values, padded.data());
    write<float>(mean_at(first), padded);
    written_ = true;
  }

  void read_means(size_t first, std::span<float> values) override {
    read_vectors(mean_at(first), values);
  }

  void read_centroids(size_t first, std::span<float> values) override {
    read_vectors(centroids().values + first * stride_, values);
  }

  void read_labels(size_t first, std::span<uint32_t> labels) override {
    read(labels_ + first, labels);
  }

  void read_squares(size_t first, std::span<double> squares) override {
    run([&](Transfer& transfer) {
      const auto slot = transfer.output<double>(squares.size());
      transfer.upload();
      AssignArguments arguments = arguments_for(first, first + squares.size());
      arguments.distances = transfer.on_device(slot);
      arguments.squares = true;
      transfer.launch(Kernel::kMeasureOwn, {groups_for(squares.size(), kGroupQuads)}, arguments);
      transfer.download(slot);
      return [&, slot] { std::ranges::copy(transfer.on_host(slot), squares.begin()); };
    });
  }

 private:
  float* mean_at(size_t label) const { return both_.values + (first_mean_ + label) * stride_; }

  DeviceVectors centroids() const {
    return {both_.values + size_t{k_ - first_mean_} * stride_, both_.norms, stride_};
  }

  void read_vectors(const float* from, std::span<float> values) {
    std::vector<float> padded(values.size() / dims_ * stride_);
    read<float>(from, padded);
    for (size_t i = 0; i < values.size() / dims_; ++i)
      std::copy_n(&padded[i * stride_], dims_, &values[i * dims_]);
  }

  AssignArguments arguments_for(size_t first, size_t last) const {
    return {.points = vectors_,
            .centroids = centroids(),
            .labels = labels_,
            .counted = counted_,
            .distances = distances_,
            .reaches = reaches_,
            .results = results_,
            .sums = sums_,
            .sizes = sizes_,
            .moves = nullptr,
            .guess_groups = 0,
            .squares = false,
            .fuzz = fuzz_,
            .k = k_,
            .first = static_cast<uint32_t>(first),
            .last = static_cast<uint32_t>(last)};
  }

  void launch_assignment(Transfer& transfer, size_t first, size_t last, uint32_t* moves) const {
    AssignArguments arguments = arguments_for(first, last);
    arguments.moves = moves;
    const ProductSide rows{codes_, arguments.first, arguments.last, reaches_};
    const ProductSide columns{centroid_codes_, 0, k_};
    const Grid quads{groups_for(rows.count(), kGroupQuads)};
    if (guessing_)
      arguments.guess_groups = multiply(transfer, Kernel::kGuessNearest, rows, columns);
    transfer.launch(Kernel::kMeasureOwn, quads, arguments);
    multiply(transfer, Kernel::kMaskPairs, rows, columns);
    transfer.launch(Kernel::kSettleLabels, quads, arguments);
    transfer.launch(Kernel::kMovePoints, {groups_for(rows.count(), kGroupMoves)}, arguments);
  }

  /// Lists the members of a range that each candidate may capture, and returns how many there are.
  size_t list_pairs(const CaptureJob& job, uint32_t first, uint32_t last,
                    std::vector<PairRun>& runs) {
    const auto rows = static_cast<uint32_t>(job.candidates.size());
    const uint32_t words = blocks_for(last - first);
    const Grid grid{groups_for(words, kResidentThreads), rows};
    size_t listed = 0;
    run([&](Transfer& transfer) {
      const auto picks = transfer.input(job.candidates);
      const auto reaches = transfer.input<float>(last - first, [&](float* to) {
        std::ranges::transform(job.squares.subspan(first, last - first), to, reach_of);
      });
      const auto count = transfer.input<uint32_t>(1, [](uint32_t* to) { *to = 0; });
      const auto found = transfer.output<PairRun>(grid.x * grid.y);
      transfer.upload();
      encode(transfer, vectors_, transfer.on_device(picks), candidate_codes_, 0, rows);
      multiply(transfer, Kernel::kMaskPairs, {candidate_codes_, 0, rows},
               {member_codes_, first, last, transfer.on_device(reaches)});
      transfer.launch(
          Kernel::kListPairs, grid,
          ListArguments{results_, transfer.on_device(found), pairs_, transfer.on_device(count),
                        static_cast<uint32_t>(pair_capacity_), words, first});
      transfer.download(count);
      return [&, count, found] {
        listed = transfer.on_host(count)[0];
        runs.assign(transfer.on_host(found).begin(), transfer.on_host(found).end());
      };
    });
    return listed;
  }

  void measure_pairs(const CaptureJob& job, size_t count, std::span<const PairRun> runs,
                     cpu::ThreadPool& threads) {
    run([&](Transfer& transfer) {
      const auto picks = transfer.input(job.candidates);
      const auto gaps = transfer.output<Capture>(count);
      transfer.upload();
      transfer.launch(Kernel::kMeasureGaps, {groups_for(count, kGroupQuads)},
                      GapArguments{vectors_, transfer.on_device(picks), members_, pairs_,
                                   transfer.on_device(gaps), static_cast<uint32_t>(count)});
      transfer.download(gaps);
      return [&, gaps] { file_captures(job, transfer.on_host(gaps), runs, threads); };
    });
  }

  static void file_captures(const CaptureJob& job, std::span<const Capture> gaps,
                            std::span<const PairRun> runs, cpu::ThreadPool& threads) {
    const size_t rows = job.candidates.size();
    const size_t tasks = std::min(groups_for(gaps.size(), kTaskPairs), rows);
    threads.run(tasks, [&](size_t task, size_t /*thread*/) {
      for (size_t row = rows * task / tasks; row < rows * (task + 1) / tasks; ++row) {
        std::vector<Capture> found = std::move(job.captures[row]);
        for (const PairRun& run : runs.subspan(row * (runs.size() / rows), runs.size() / rows)) {
          for (const Capture& gap : gaps.subspan(run.start, run.count)) {
            if (gap.square < job.squares[gap.member]) found.push_back(gap);
          }
        }
        job.captures[row] = std::move(found);
      }
    });
  }

  const uint32_t k_;
  const float fuzz_;
  const size_t pair_capacity_;

  DeviceVectors both_ = {};  // the centroids and the means, which trade halves at each pass
  DeviceCodes centroid_codes_ = {};
  uint32_t* labels_ = nullptr;
  uint32_t* counted_ = nullptr;
  double* distances_ = nullptr;
  float* reaches_ = nullptr;
  int64_t* sums_ = nullptr;
  uint32_t* sizes_ = nullptr;
  uint32_t* members_ = nullptr;
  DeviceCodes member_codes_ = {};
  DeviceCodes candidate_codes_ = {};
  PointPair* pairs_ = nullptr;

  uint32_t first_mean_ = 0;
  bool written_ = false;  // the host has changed the means
  bool guessing_ = false;
  size_t moves_ = 0;  // in this pass
  Means means_;
};

}  // namespace

std::unique_ptr<ResidentKMeans> GpuDevice::hold_kmeans(const KMeansPlan& plan) {
  return properties_.has(kResidentKernels) ? make_resident<GpuKMeans>(*this, plan) : nullptr;
}

}  // namespace akin::kernels::gpu
