// Nucleotide and protein sequences, as text of one ASCII letter for each residue.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace akin {

enum class Alphabet : uint8_t { kNucleotide, kProtein };

const char* type_name(Alphabet alphabet);

inline bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

/// Copies `text` without its white space, and returns the length. Throws for any other character
/// that is not in the alphabet, with its position.
size_t clean_sequence(std::string_view text, Alphabet alphabet, char* sequence);

/// Which bytes are residues.
using ResidueTable = std::array<bool, 256>;
const ResidueTable& residues_of(Alphabet alphabet);

/// Throws for a character that is not in the alphabet. `position` counts from 0.
[[noreturn]] void refuse_residue(char character, size_t position, Alphabet alphabet);

/// The kernels' code for a letter of either case: 1 to 26 for A to Z, and 27 for '*'.
constexpr uint8_t letter_code(char letter) {
  return letter == '*' ? 27 : letter & 31;
}

inline void encode(std::string_view sequence, uint8_t* __restrict codes) {
  for (size_t i = 0; i < sequence.size(); ++i) codes[i] = letter_code(sequence[i]);
}

/// The bases that a nucleotide's code may stand for, as bits: T or U 1, C 2, A 4, G 8.
uint8_t bases_of(uint8_t code);
uint8_t complement_code(uint8_t code);

/// Ignores case.
int compare_sequences(std::string_view a, std::string_view b);

/// Keeps case. The complement of A is U if the sequence has a U and no T.
void reverse_complement(std::string_view sequence, char* reversed);

/// The share of G, C and S among the residues known to be G or C, or else A or T.
std::optional<double> gc_content(std::string_view sequence);

}  // namespace akin
