// How much work goes into one request to the engine, which serves nobody else meanwhile. Devices'
// speeds differ a thousandfold, so the size follows the time that earlier steps took.
#pragma once

#include <cstdint>

namespace akin::pg {

class StepSize {
 public:
  explicit constexpr StepSize(uint64_t first_cells) : cells_(first_cells) {}

  /// In cells of alignment.
  uint64_t cells() const { return cells_; }

  /// Steps double while they are short, which they must be sooner while searches wait for them.
  void record(uint64_t cells, double ms, bool contended = false) {
    if (cells <= cells_ / 2) return;
    const double full_step_ms = ms * static_cast<double>(cells_) / static_cast<double>(cells);
    const double short_ms = contended ? kShortContendedMs : kShortMs;
    if (full_step_ms < short_ms) cells_ *= 2;
    if (full_step_ms > 4 * short_ms)
      cells_ = static_cast<uint64_t>(static_cast<double>(cells_) * 2 * short_ms / full_step_ms) + 1;
  }

 private:
  /// A step takes one to four times this: enough to hide the trip, and a fraction of a second.
  static constexpr double kShortMs = 60;
  static constexpr double kShortContendedMs = 5;

  uint64_t cells_;
};

/// The first step of single pairs, for which a processor without SIMD needs half a second.
inline constexpr uint64_t kFirstPairStepCells = uint64_t{1} << 28;

}  // namespace akin::pg
