#include "src/core/ivf/axes_upkeep.h"

#include "src/core/ivf/encoded_rows.h"
#include "src/core/ivf/inverted_file.h"
#include "src/core/ivf/row_sample.h"

namespace akin {
namespace {

/// Enough to tell the share that axes leave out to a hundredth.
constexpr size_t kJudgedRows = 256;
/// Axes that leave out more than this may have been made for other rows.
constexpr double kDoubtfulRest = 0.18;
/// Axes that were fitted to a small sample are tried again once the rows are so many times that.
constexpr uint64_t kGrowth = 4;
/// New axes must leave out less than this share of what the old do, and this much less in all.
constexpr double kWorthwhileShare = 0.85;
constexpr double kWorthwhileGain = 0.01;

std::vector<float> sample_vectors(const Upkeep& upkeep, size_t count, bool (*accepts)(uint64_t)) {
  std::vector<float> vectors;
  vectors.reserve(count * upkeep.segments.shape().dims);
  sample_rows(upkeep, count, accepts,
              [&vectors](uint32_t, uint32_t, Floats vector) { vectors.append_range(vector); });
  return vectors;
}

}  // namespace

Axes read_axes(const Upkeep& upkeep) {
  const InvertedFile& file = *upkeep.segments.inverted_file();
  if (!file.axes()) return {};
  const SetMember& member = file[*file.axes()];
  const VectorSummary& summary = summary_of(member.head);
  const std::byte* bytes = member.read(upkeep.reader, kProjectionSection);
  return {summary.projection_id,
          file.dims(),
          summary.coarse_dims,
          summary.covered,
          {bytes, bytes + member.head.section(kProjectionSection).bytes}};
}

Axes refit_axes(const Upkeep& upkeep) {
  const uint32_t dims = upkeep.segments.shape().dims;
  const size_t wanted = axes_sample_rows(dims);
  if (wanted == 0) return {};
  const std::vector<float> judges = sample_vectors(upkeep, kJudgedRows, is_held_out);
  const Axes old = read_axes(upkeep);
  const double rest = old ? old.projection().rest_share(judges) : 1;
  const bool outgrown = 3 * uint64_t{old.sample_rows} < 2 * wanted &&
                        upkeep.segments.live_rows() >= kGrowth * old.sample_rows;
  if (rest <= kDoubtfulRest && !outgrown) return {};

  Axes fitted = fit_axes(
      upkeep.work,
      sample_vectors(upkeep, wanted, [](uint64_t label) { return !is_held_out(label); }), dims);
  const bool is_better = fitted && fitted.projection().rest_share(judges) <
                                       std::min(kWorthwhileShare * rest, rest - kWorthwhileGain);
  return is_better ? std::move(fitted) : Axes();
}

}  // namespace akin
