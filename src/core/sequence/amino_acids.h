// The twenty standard amino acids, numbered from 0.
#pragma once

#include <array>

#include "kernels/alignment.h"
#include "src/core/sequence/sequence.h"

namespace akin {

inline constexpr std::string_view kAminoAcidLetters = "ACDEFGHIKLMNPQRSTVWY";
inline constexpr size_t kAminoAcids = kAminoAcidLetters.size();

/// The number of the amino acid that each letter code stands for, or kAminoAcids if it is none.
inline constexpr auto kAminoAcidOfCode = [] {
  std::array<uint8_t, kernels::kLetters> numbers = {};
  numbers.fill(kAminoAcids);
  for (size_t i = 0; i < kAminoAcids; ++i) numbers[letter_code(kAminoAcidLetters[i])] = i;
  return numbers;
}();

}  // namespace akin
