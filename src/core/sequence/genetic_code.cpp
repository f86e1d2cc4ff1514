#include "src/core/sequence/genetic_code.h"

#include <algorithm>
#include <array>
#include <bit>

#include "src/core/error.h"
#include "src/core/sequence/sequence.h"

namespace akin {
namespace {

struct GeneticCode {
  int number;
  std::string_view amino_acids;  ///< for the codons TTT, TTC, TTA, TTG, TCT and so on to GGG
};

constexpr GeneticCode kCodes[] = {
    {1, "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {2, "FFLLSSSSYY**CCWWLLLLPPPPHHQQRRRRIIMMTTTTNNKKSS**VVVVAAAADDEEGGGG"},
    {3, "FFLLSSSSYY**CCWWTTTTPPPPHHQQRRRRIIMMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {4, "FFLLSSSSYY**CCWWLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {5, "FFLLSSSSYY**CCWWLLLLPPPPHHQQRRRRIIMMTTTTNNKKSSSSVVVVAAAADDEEGGGG"},
    {6, "FFLLSSSSYYQQCC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {9, "FFLLSSSSYY**CCWWLLLLPPPPHHQQRRRRIIIMTTTTNNNKSSSSVVVVAAAADDEEGGGG"},
    {10, "FFLLSSSSYY**CCCWLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {11, "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {12, "FFLLSSSSYY**CC*WLLLSPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {13, "FFLLSSSSYY**CCWWLLLLPPPPHHQQRRRRIIMMTTTTNNKKSSGGVVVVAAAADDEEGGGG"},
    {14, "FFLLSSSSYYY*CCWWLLLLPPPPHHQQRRRRIIIMTTTTNNNKSSSSVVVVAAAADDEEGGGG"},
    {15, "FFLLSSSSYY*QCC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {16, "FFLLSSSSYY*LCC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {21, "FFLLSSSSYY**CCWWLLLLPPPPHHQQRRRRIIMMTTTTNNNKSSSSVVVVAAAADDEEGGGG"},
    {22, "FFLLSS*SYY*LCC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {23, "FF*LSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {24, "FFLLSSSSYY**CCWWLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSSKVVVVAAAADDEEGGGG"},
    {25, "FFLLSSSSYY**CCGWLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {26, "FFLLSSSSYY**CC*WLLLAPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {27, "FFLLSSSSYYQQCCWWLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {28, "FFLLSSSSYYQQCCWWLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {29, "FFLLSSSSYYYYCC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {30, "FFLLSSSSYYEECC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {31, "FFLLSSSSYYEECCWWLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {32, "FFLLSSSSYY*WCC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"},
    {33, "FFLLSSSSYYY*CCWWLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSSKVVVVAAAADDEEGGGG"},
};

char read_codon(std::string_view amino_acids, const std::array<unsigned, 3>& bases) {
  char reading = 0;
  for (unsigned first = bases[0]; first != 0; first &= first - 1) {
    for (unsigned second = bases[1]; second != 0; second &= second - 1) {
      for (unsigned third = bases[2]; third != 0; third &= third - 1) {
        const char acid = amino_acids[std::countr_zero(first) * 16 + std::countr_zero(second) * 4 +
                                      std::countr_zero(third)];
        if (reading != 0 && reading != acid) return 'X';
        reading = acid;
      }
    }
  }
  return reading;
}

}  // namespace

size_t translate(std::string_view sequence, int frame, int genetic_code, char* protein) {
  if (frame == 0 || frame < -3 || frame > 3) {
    throw Error(Error::kBadParameter, "frame must be 1, 2 or 3, or -1, -2 or -3");
  }
  const auto* code = std::ranges::find(kCodes, genetic_code, &GeneticCode::number);
  if (code == std::end(kCodes)) {
    throw Error(Error::kBadParameter, "there is no genetic code " + std::to_string(genetic_code),
                "The codes have NCBI's numbers: 1 is the standard one, and 11 the bacterial.");
  }
  const auto bases = [&](size_t i) -> unsigned {
    return bases_of(frame > 0 ? letter_code(sequence[i])
                              : complement_code(letter_code(sequence[sequence.size() - 1 - i])));
  };
  size_t length = 0;
  for (size_t i = std::abs(frame) - 1; i + 3 <= sequence.size(); i += 3) {
    protein[length++] = read_codon(code->amino_acids, {bases(i), bases(i + 1), bases(i + 2)});
  }
  return length;
}

}  // namespace akin
