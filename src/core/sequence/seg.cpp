// SEG. A window of low entropy is extended through its neighbours of fairly low entropy, and the
// whole is then trimmed to the part whose composition is the least probable.

#include <cmath>

#include "src/core/sequence/amino_acids.h"
#include "src/core/sequence/low_complexity.h"
#include "src/core/sequence/portable_math.h"

namespace akin {
namespace {

// blastp's settings for its targets. Entropies are in bits.
constexpr size_t kWindow = 10;
constexpr double kTriggerEntropy = 1.8;
constexpr double kExtensionEntropy = 2.1;
/// Trimming takes fewer residues than this.
constexpr size_t kTrimLimit = 50;

/// About a millisecond's work.
constexpr size_t kWindowsBetweenPauses = 1 << 18;

/// Numbers of amino acids, as in amino_acids.h.
using Protein = std::span<const uint8_t>;

enum class Complexity : uint8_t { kHigh, kExtends, kTriggers };

/// The complexity of the window that starts at each residue.
std::vector<Complexity> classify_windows(Protein protein, const Pause& pause) {
  // Entropy is summed in fixed point, so that no error builds up as the window slides.
  constexpr double kUnit = 1 << 24;
  static const auto entropy_of_count = [] {
    std::array<int32_t, kWindow + 1> terms = {};
    for (size_t count = 1; count <= kWindow; ++count) {
      const double share = static_cast<double>(count) / kWindow;
      terms[count] = static_cast<int32_t>(-share * portable::log(share) / portable::log(2) * kUnit);
    }
    return terms;
  }();

  std::vector<Complexity> windows(protein.size() + 1 - std::min(protein.size() + 1, kWindow));
  std::array<uint8_t, kAminoAcids> counts = {};
  int32_t entropy = 0;
  const auto change = [&](uint8_t amino_acid, int by) {
    entropy -= entropy_of_count[counts[amino_acid]];
    counts[amino_acid] += by;
    entropy += entropy_of_count[counts[amino_acid]];
  };
  for (size_t last = 0; last < protein.size(); ++last) {
    if (last % kWindowsBetweenPauses == 0) pause();
    change(protein[last], 1);
    if (last + 1 < kWindow) continue;
    const size_t first = last + 1 - kWindow;
    if (entropy <= kExtensionEntropy * kUnit) {
      windows[first] =
          entropy <= kTriggerEntropy * kUnit ? Complexity::kTriggers : Complexity::kExtends;
    }
    change(protein[first], -1);
  }
  return windows;
}

/// A stretch that is being trimmed. Its probability is that of drawing its counts, in any order and
/// for any choice of amino acids, from twenty equally likely ones. It is kept relative to that of
/// the untrimmed stretch.
class Trimmed {
 public:
  explicit Trimmed(Protein stretch) : length_(stretch.size()) {
    for (const uint8_t amino_acid : stretch) ++counts_[amino_acid];
  }

  double probability() const { return probability_; }

  void remove(uint8_t amino_acid) {
    const uint32_t count = counts_[amino_acid];
    uint32_t alike_before = 0;
    uint32_t alike_after = 1;
    for (const uint32_t other : counts_) {
      alike_before += other == count ? 1 : 0;
      alike_after += other == count - 1 ? 1 : 0;
    }
    probability_ *= static_cast<double>(kAminoAcids * count * alike_before) /
                    static_cast<double>(length_ * alike_after);
    --counts_[amino_acid];
    --length_;
  }

 private:
  std::array<uint32_t, kAminoAcids> counts_ = {};
  size_t length_;
  double probability_ = 1;
};

/// The least probable part of a stretch. Of equals it is the one that starts first.
Protein trim(Protein stretch) {
  // Equal probabilities that were reached in different orders differ by far less than this.
  constexpr double kTie = 1 - 1e-9;
  const size_t limit = std::min(kTrimLimit, stretch.size() - 1);
  Protein best = stretch;
  double least = 1;
  Trimmed suffix(stretch);
  for (size_t front = 0; front < limit; suffix.remove(stretch[front++])) {
    Trimmed part = suffix;
    for (size_t end = stretch.size(); front + stretch.size() - end < limit;
         part.remove(stretch[--end])) {
      if (part.probability() < least * kTie) {
        least = part.probability();
        best = stretch.subspan(front, end - front);
      }
    }
  }
  return best;
}

/// Sets `masked` for the residues of low complexity from `begin` up to `end`.
void mask_between(Protein protein, std::span<const Complexity> windows, size_t begin, size_t end,
                  std::vector<bool>& masked, const Pause& pause) {
  for (size_t trigger = begin; trigger + kWindow <= end; ++trigger) {
    if (windows[trigger] != Complexity::kTriggers) continue;
    pause();
    size_t first = trigger;
    while (first > begin && windows[first - 1] != Complexity::kHigh) --first;
    size_t last = trigger;
    while (last + kWindow < end && windows[last + 1] != Complexity::kHigh) ++last;

    const Protein kept = trim(protein.subspan(first, last + kWindow - first));
    const auto start = static_cast<size_t>(kept.data() - protein.data());
    std::fill_n(masked.begin() + static_cast<ptrdiff_t>(start), kept.size(), true);
    // What was trimmed from either side may hold a stretch of its own.
    if (trigger + kWindow <= start) mask_between(protein, windows, first, start, masked, pause);
    trigger = std::min(last, start + kept.size() - 1);
    begin = trigger + 1;
  }
}

}  // namespace

std::vector<bool> seg_mask(kernels::Residues protein, const Pause& pause) {
  const auto is_standard = [](uint8_t code) { return kAminoAcidOfCode[code] < kAminoAcids; };
  std::vector<uint8_t> standard;
  standard.reserve(protein.size());
  for (const uint8_t code : protein) {
    if (is_standard(code)) standard.push_back(kAminoAcidOfCode[code]);
  }
  std::vector<bool> masked(protein.size());
  mask_between(standard, classify_windows(standard, pause), 0, standard.size(), masked, pause);
  // Move each flag to the place of its residue among all the letters.
  for (size_t to = protein.size(), from = standard.size(); to > from;) {
    --to;
    masked[to] = is_standard(protein[to]) && masked[--from];
  }
  return masked;
}

}  // namespace akin
