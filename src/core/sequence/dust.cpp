// Symmetric DUST. A stretch of n triplets scores the number of pairs of them that are equal, over
// n - 1. It is masked if it scores above a threshold and no part of it scores more.

#include <array>
#include <bit>
#include <utility>

#include "src/core/sequence/low_complexity.h"
#include "src/core/sequence/sequence.h"

namespace akin {
namespace {

// blastn's settings: stretches of up to 64 bases, and "level 20".
constexpr size_t kMostTriplets = 62;
constexpr float kThreshold = 2;

/// About a millisecond's work.
constexpr size_t kBasesBetweenPauses = 1 << 13;

/// The stretches that end at the latest triplet. Each array is indexed by their triplets, less one.
class Suffixes {
 public:
  void clear() { count_ = 0; }

  /// Returns the bases of the longest stretch to be masked that ends with this triplet, or zero.
  size_t append(uint8_t triplet) {
    count_ = std::min(count_ + 1, kMostTriplets);
    size_t longest = 0;
    int equal = 0;
    Suffix previous = suffixes_[0];
    suffixes_[0] = {triplet, 0, 0};
    for (size_t i = 1; i < count_; ++i) {
      // This stretch is `previous` and the new triplet. Its other largest part is suffixes_[i - 1].
      equal += previous.first == triplet ? 1 : 0;
      const int pairs = previous.pairs + equal;
      // Quotients of such small numbers are equal as floats only if they are equal.
      const float score = static_cast<float>(pairs) / static_cast<float>(i);
      const float best_part = std::max(previous.best, suffixes_[i - 1].best);
      if (score > kThreshold && score >= best_part) longest = i + 3;
      previous = std::exchange(suffixes_[i], {previous.first, pairs, std::max(score, best_part)});
    }
    return longest;
  }

 private:
  struct Suffix {
    uint8_t first;  ///< its first triplet
    int pairs;
    float best;  ///< the highest score of it or of any part of it
  };

  std::array<Suffix, kMostTriplets> suffixes_ = {};
  size_t count_ = 0;
};

}  // namespace

std::vector<bool> dust_mask(kernels::Residues bases, const Pause& pause) {
  std::vector<bool> masked(bases.size());
  Suffixes suffixes;
  uint8_t triplet = 0;
  size_t known = 0;  // bases since the last ambiguous one
  for (size_t i = 0; i < bases.size(); ++i) {
    if (i % kBasesBetweenPauses == 0) pause();
    const uint8_t choices = bases_of(bases[i]);
    if (!std::has_single_bit(choices)) {
      known = 0;
      suffixes.clear();
      continue;
    }
    triplet = (triplet * 4 + std::countr_zero(choices)) % 64;
    if (++known < 3) continue;
    const size_t length = suffixes.append(triplet);
    std::fill_n(masked.begin() + static_cast<ptrdiff_t>(i + 1 - length), length, true);
  }
  return masked;
}

}  // namespace akin
