// Pseudo-random numbers that are the same on every platform: SplitMix64.
#pragma once

#include <cstdint>

namespace akin {

/// A hash, in which every bit depends on all of `bits`.
inline uint64_t mix_bits(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  /// From 0 up to 1.
  double next() {
    return static_cast<double>(mix_bits(state_ += 0x9E3779B97F4A7C15) >> 11) * 0x1p-53;
  }

 private:
  uint64_t state_;
};

/// Knuth's selection sampling: it takes exactly `wanted` of `count` items that pass by in order, or
/// all if there are no more, each with the same chance.
class SelectionSampler {
 public:
  SelectionSampler(uint64_t wanted, uint64_t count)
      : wanted_(wanted), left_(count), random_(count) {}

  /// Whether to take the next item.
  bool take() {
    const bool taken = random_.next() * static_cast<double>(left_--) < static_cast<double>(wanted_);
    wanted_ -= taken ? 1 : 0;
    return taken;
  }

 private:
  uint64_t wanted_;
  uint64_t left_;
  Random random_;
};

}  // namespace akin
