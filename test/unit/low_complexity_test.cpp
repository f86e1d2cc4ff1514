// SEG and DUST against their definitions, and the adjusted matrix against what it must satisfy.

#include "src/core/sequence/low_complexity.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "src/core/sequence/amino_acids.h"
#include "src/core/sequence/composition.h"
#include "test/unit/sequence_support.h"

namespace akin::test {
namespace {

/// The sequence with what a filter masks in lower case.
template <class Filter>
std::string masked_by(Filter filter, std::string sequence) {
  const std::vector<bool> masked = filter(codes_of(sequence), [] {});
  for (size_t i = 0; i < sequence.size(); ++i) {
    sequence[i] =
        static_cast<char>(masked[i] ? std::tolower(sequence[i]) : std::toupper(sequence[i]));
  }
  return sequence;
}

/// Imperfect tandem repeats, between stretches of any letters.
std::string with_repeats(std::string_view letters, int repeats, std::mt19937& random) {
  std::string sequence;
  for (; repeats > 0; --repeats) {
    const std::string unit = random_sequence(letters, 1 + random() % 5, random);
    std::string tandem;
    for (size_t copies = random() % 20; copies > 0; --copies) tandem += unit;
    for (char& letter : tandem) {
      if (random() % 12 == 0) letter = letters[random() % letters.size()];
    }
    sequence += tandem + random_sequence(letters, random() % 30, random);
  }
  return sequence;
}

std::string dust_by_definition(std::string bases) {
  // scores[first][last] is that of the triplets that start from first to last.
  std::vector<std::vector<double>> scores(bases.size(), std::vector<double>(bases.size()));
  std::vector<std::pair<size_t, size_t>> high;
  for (size_t first = 0; first < bases.size(); ++first) {
    std::map<std::string, int> counts;
    int pairs = 0;
    for (size_t last = first; last + 3 <= std::min(bases.size(), first + 64); ++last) {
      if (bases.substr(last, 3).find('N') != std::string::npos) break;
      pairs += counts[bases.substr(last, 3)]++;
      if (last > first) scores[first][last] = pairs / static_cast<double>(last - first);
      if (scores[first][last] > 2) high.emplace_back(first, last);
    }
  }
  for (const auto& whole : high) {
    const bool perfect = std::ranges::none_of(high, [&](const auto& part) {
      return part.first >= whole.first && part.second <= whole.second &&
             scores[part.first][part.second] > scores[whole.first][whole.second];
    });
    for (size_t i = whole.first; perfect && i < whole.second + 3; ++i) {
      bases[i] = static_cast<char>(std::tolower(bases[i]));
    }
  }
  return bases;
}

TEST(Dust, MasksThePerfectIntervals) {
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    std::string bases = with_repeats("ACGT", 1 + round % 3, random);
    if (round % 4 == 0 && !bases.empty()) bases[random() % bases.size()] = 'N';
    ASSERT_EQ(masked_by(dust_mask, bases), dust_by_definition(bases));
  }
}

// As segmasker 2.12 masks them, with -window 10 -locut 1.8 -hicut 2.1.
TEST(Seg, MasksAsBlastDoes) {
  for (const char* expected : {
           "QQQQQQQQQ",
           "qqqqqqqqqq",
           "PRSWRWALWPWDLFMNAFGWSESDPDAVFFYVGYMQFWQYVGIEDCHPAQHHTLHLRCYARTASINAAEY",
           "ESWWHIMSDRSVAWCHPWHWdeeeeedkeekdeedkeeekeekedWPSDKDTGLYVYLLRLGKDI",
           "ppgssssppsppggsIRGLSQGWPNaaaaaqaqaaaqaqqaqqaMETWLQRRESppppppp",
           "NQkpspekkkekeekkkssssssggggsTSGnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnppptpptptptttKTPID",
       }) {
    EXPECT_EQ(masked_by(seg_mask, expected), expected);
  }
}

TEST(Seg, PassesOverOtherLetters) {
  EXPECT_EQ(masked_by(seg_mask, "XMKWVTFQQQQQQXQQQQQQB*HRCDYLX"), "XMKWVTFqqqqqqXqqqqqqB*HRCDYLX");
  EXPECT_EQ(masked_by(seg_mask, std::string(30, 'X')), std::string(30, 'X'));
}

TEST(LowComplexity, LongSequencesPauseOften) {
  std::mt19937 random(2);
  for (const auto filter : {seg_mask, dust_mask}) {
    for (const std::string_view letters : {"A", "ACGT", "ACDEFGHIKLMNPQRSTVWY"}) {
      int pauses = 0;
      filter(codes_of(random_sequence(letters, 600'000, random)), [&] { ++pauses; });
      EXPECT_GE(pauses, 3) << letters;
    }
  }
}

// Lambda is right for a pair if the odds of a random pair of its residues average 1.
TEST(Composition, RestoresLambda) {
  std::mt19937 random(3);
  for (const auto& [matrix, gap_open, gap_extend] :
       {std::tuple("BLOSUM62", 11, 1), {"BLOSUM45", 15, 2}, {"PAM70", 10, 1}}) {
    SchemeOptions options(Alphabet::kProtein, true);
    std::tie(options.matrix, options.gap_open, options.gap_extend) =
        std::tuple(matrix, gap_open, gap_extend);
    const KarlinAltschul statistics = KarlinAltschul::of(options).value();
    for (int round = 0; round < 20; ++round) {
      const std::string letters =
          std::string(kAminoAcidLetters) + random_sequence("KNQEW", round * 2, random);
      const std::vector<uint8_t> query = codes_of(random_sequence(letters, 5000, random));
      const std::vector<uint8_t> target =
          codes_of(random_sequence(round % 2 == 0 ? letters : kAminoAcidLetters, 5000, random));
      const Scoring adjusted =
          adjust_for_composition(Scheme(options).scoring(), statistics, query, target);
      std::map<uint8_t, double> query_shares;
      std::map<uint8_t, double> target_shares;
      for (const uint8_t code : query) query_shares[code] += 1.0 / 5000;
      for (const uint8_t code : target) target_shares[code] += 1.0 / 5000;
      double odds = 0;
      double entropy = 0;
      for (const auto& [a, p] : query_shares) {
        for (const auto& [b, q] : target_shares) {
          const double nats = statistics.ungapped_lambda() * adjusted.matrix[a][b] / kAdjustedScale;
          odds += p * q * std::exp(nats);
          entropy += p * q * std::exp(nats) * nats;
        }
      }
      EXPECT_NEAR(odds, 1, 0.02) << matrix << " " << letters;
      EXPECT_NEAR(entropy / statistics.ungapped_entropy(), 1.1, 0.07) << matrix << " " << letters;
    }
  }
}

}  // namespace
}  // namespace akin::test
