// Resident DBSCAN on a GPU: one sweep over all pairs, in rectangles.

#include "kernels/gpu/resident_points.h"

namespace akin::kernels::gpu {
namespace {

/// Few enough that little is wasted above the diagonal, and that their codes stay in the L2 cache.
constexpr size_t kRectangleRows = 4096;

class GpuDbscan final : public GpuPoints, public ResidentDbscan {
 public:
  GpuDbscan(GpuDevice& device, const DbscanPlan& job)
      : GpuPoints(device, job.points, std::min<size_t>(job.points.count, kRectangleRows),
                  job.points.count),
        eps_(job.eps),
        reach_(job.reach),
        core_count_(job.min_points - 1) {
    plan(counts_, count_, true);
    plan(offsets_, count_, true);
    plan(kept_, size_t{count_} * (std::max(core_count_, 1U) - 1));
  }

  size_t link(size_t first, size_t last) override {
    run([&](Transfer& transfer) {
      const auto kept = transfer.input<uint64_t>(1, [this](uint64_t* to) { *to = kept_count_; });
      transfer.upload();
      const size_t most = std::min(kRectangleRows, rows_against(kResidentTile));
      for (size_t row = first; row < last; row += most) {
        const ProductSide rows{codes_, static_cast<uint32_t>(row),
                               static_cast<uint32_t>(std::min(last, row + most))};
        const size_t width = columns_against(rows.count());
        for (size_t column = 0; column < rows.last; column += width) {
          const ProductSide columns{
              codes_, static_cast<uint32_t>(column),
              static_cast<uint32_t>(std::min<size_t>(rows.last, column + width))};
          multiply(transfer, Kernel::kMaskPairs, rows, columns, reach_);
          transfer.launch(Kernel::kLinkPairs,
                          {groups_for(size_t{rows.count()} * columns.words(), kResidentThreads)},
                          LinkArguments{vectors_, results_, counts_, offsets_, kept_,
                                        transfer.on_device(kept), eps_, metric_, core_count_,
                                        rows.first, rows.count(), columns.first, columns.words()});
        }
      }
      transfer.download(kept);
      return [&, kept] { kept_count_ = transfer.on_host(kept)[0]; };
    });
    return kept_count_;
  }

  void read_links(size_t first, std::span<uint32_t> counts, std::span<uint32_t> links) override {
    read(counts_ + first, counts);
    read(offsets_ + first, links);
    for (size_t i = 0; i < links.size(); ++i) links[i] = first + i - links[i];
  }

  void read_kept(size_t first, std::span<PointPair> pairs) override { read(kept_ + first, pairs); }

 private:
  const double eps_;
  const float reach_;
  const uint32_t core_count_;
  uint32_t* counts_ = nullptr;
  uint32_t* offsets_ = nullptr;
  PointPair* kept_ = nullptr;
  uint64_t kept_count_ = 0;
};

}  // namespace

std::unique_ptr<ResidentDbscan> GpuDevice::hold_dbscan(const DbscanPlan& plan) {
  // Past this, the room for kept pairs exceeds any card, and its size could overflow.
  constexpr uint64_t kMostKeptPairs = uint64_t{1} << 40;
  const bool possible = properties_.has(kResidentKernels) &&
                        uint64_t{plan.points.count} * plan.min_points <= kMostKeptPairs;
  return possible ? make_resident<GpuDbscan>(*this, plan) : nullptr;
}

}  // namespace akin::kernels::gpu
