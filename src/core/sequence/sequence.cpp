#include "src/core/sequence/sequence.h"

#include <algorithm>
#include <array>
#include <string>

#include "src/core/error.h"

namespace akin {
namespace {

/// IUPAC's letter for each set of bases.
constexpr std::string_view kLetterOfBases = "-TCYAWMHGKSBRDVN";
constexpr char kLowerCase = 0x20;

constexpr auto kBases = [] {
  std::array<uint8_t, 32> bases = {};
  for (size_t set = 1; set < kLetterOfBases.size(); ++set)
    bases[letter_code(kLetterOfBases[set])] = set;
  bases[letter_code('U')] = bases[letter_code('T')];
  return bases;
}();

constexpr auto kComplements = [] {
  std::array<uint8_t, 32> complements = {};
  for (size_t code = 0; code < kBases.size(); ++code) {
    const uint8_t set = kBases[code];
    if (set != 0) complements[code] = letter_code(kLetterOfBases[(set << 2 | set >> 2) & 15]);
  }
  return complements;
}();

constexpr auto kAlphabets = [] {
  std::array<ResidueTable, 2> allowed = {};
  for (char letter = 'A'; letter <= 'Z'; ++letter) {
    for (const int cased : {+letter, letter | kLowerCase}) {
      allowed[size_t(Alphabet::kNucleotide)][cased] = kBases[letter_code(letter)] != 0;
      allowed[size_t(Alphabet::kProtein)][cased] = true;
    }
  }
  allowed[size_t(Alphabet::kProtein)]['*'] = true;
  return allowed;
}();

}  // namespace

void refuse_residue(char character, size_t position, Alphabet alphabet) {
  const bool printable = character > ' ' && character <= '~';
  std::string message = "invalid character ";
  if (printable) message += std::string{'"', character, '"', ' '};
  throw Error(
      Error::kSyntax,
      message + "at position " + std::to_string(position + 1) + " for type " + type_name(alphabet),
      std::string(printable ? "" : "It is invisible, or not ASCII. ") +
          (alphabet == Alphabet::kProtein ? "A protein has the letters A to Z, and \"*\"."
                                          : "Nucleotides are the letters ACGTU and RYSWKMBDHVN."));
}

const ResidueTable& residues_of(Alphabet alphabet) {
  return kAlphabets[static_cast<size_t>(alphabet)];
}

const char* type_name(Alphabet alphabet) {
  return alphabet == Alphabet::kProtein ? "aa_seq" : "nt_seq";
}

size_t clean_sequence(std::string_view text, Alphabet alphabet, char* sequence) {
  const ResidueTable& allowed = residues_of(alphabet);
  size_t length = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (allowed[static_cast<uint8_t>(text[i])]) {
      sequence[length++] = text[i];
    } else if (!is_space(text[i])) {
      // All before it is ASCII, so `i` counts characters in any encoding.
      refuse_residue(text[i], i, alphabet);
    }
  }
  return length;
}

uint8_t bases_of(uint8_t code) {
  return kBases[code];
}

uint8_t complement_code(uint8_t code) {
  return kComplements[code];
}

int compare_sequences(std::string_view a, std::string_view b) {
  const auto [left, right] =
      std::mismatch(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return ((x ^ y) & ~kLowerCase) == 0; });
  if (left == a.end() || right == b.end()) return int{left != a.end()} - int{right != b.end()};
  return (*left | kLowerCase) - (*right | kLowerCase);
}

void reverse_complement(std::string_view sequence, char* reversed) {
  const auto has = [sequence](std::string_view cases) {
    return sequence.find(cases[0]) != sequence.npos || sequence.find(cases[1]) != sequence.npos;
  };
  std::array complements = kComplements;
  if (has("Uu") && !has("Tt")) complements[letter_code('A')] = letter_code('U');
  std::transform(sequence.rbegin(), sequence.rend(), reversed, [&](char letter) {
    return static_cast<char>((letter & ~31) | complements[letter & 31]);
  });
}

std::optional<double> gc_content(std::string_view sequence) {
  constexpr uint8_t kStrong = kBases[letter_code('S')];
  size_t strong = 0;
  size_t weak = 0;
  for (const char letter : sequence) {
    const uint8_t bases = kBases[letter & 31];
    strong += (bases & ~kStrong) == 0 ? 1 : 0;
    weak += (bases & kStrong) == 0 ? 1 : 0;
  }
  if (strong + weak == 0) return std::nullopt;
  return static_cast<double>(strong) / static_cast<double>(strong + weak);
}

}  // namespace akin
