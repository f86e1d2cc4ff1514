// The floor under a pair's E-value, and the arithmetic beneath both.

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "kernels/cpu/align/striped.h"
#include "src/core/sequence/pair_evalue.h"
#include "src/core/sequence/portable_math.h"
#include "test/unit/sequence_support.h"

namespace akin::test {
namespace {

/// Every protein scoring that has statistics, and every nucleotide one up to some multiples.
std::vector<SchemeOptions> published_scorings() {
  std::vector<SchemeOptions> scorings;
  const auto add_gaps = [&](SchemeOptions options, int step) {
    for (options.gap_open = 0; options.gap_open <= 25 * step; options.gap_open += step) {
      for (options.gap_extend = step; options.gap_extend <= 10 * step; options.gap_extend += step) {
        const auto statistics = KarlinAltschul::of(options);
        if (!statistics) continue;
        // The many gap costs beyond a table's limits share their parameters.
        const auto is_same = [&](const SchemeOptions& other) {
          return KarlinAltschul::of(other)->bit_score(100) == statistics->bit_score(100);
        };
        if (std::ranges::none_of(scorings, is_same)) scorings.push_back(options);
      }
    }
  };
  SchemeOptions protein(Alphabet::kProtein, true);
  for (const char* matrix :
       {"BLOSUM45", "BLOSUM50", "BLOSUM62", "BLOSUM80", "BLOSUM90", "PAM30", "PAM70", "PAM250"}) {
    protein.matrix = matrix;
    add_gaps(protein, 1);
  }
  SchemeOptions bases(Alphabet::kNucleotide, true);
  for (const int multiple : {1, 3}) {
    for (bases.match = multiple; bases.match <= 5 * multiple; bases.match += multiple) {
      for (bases.mismatch = -7 * multiple; bases.mismatch < 0; bases.mismatch += multiple) {
        add_gaps(bases, multiple);
      }
    }
  }
  return scorings;
}

std::string name_of(const SchemeOptions& options) {
  return testing::PrintToString(std::tuple(options.matrix, options.match, options.mismatch,
                                           options.gap_open, options.gap_extend));
}

/// From 1 to about `most`, evenly in the logarithm.
size_t random_length(double most, std::mt19937& random) {
  return static_cast<size_t>(std::pow(most, std::uniform_real_distribution()(random)));
}

kernels::Peak sweep(const Scoring& scoring, const kernels::Tile& tile) {
  return kernels::cpu::sweep_blocks(scoring, tile, [] {});
}

TEST(PortableMath, AgreesWithTheCLibrary) {
  std::mt19937 random(1);
  for (int i = 0; i < 20000; ++i) {
    const double x = std::uniform_real_distribution(-1.0, 1.0)(random);
    ASSERT_NEAR(portable::exp(700 * x) / std::exp(700 * x), 1, 1e-15) << x;
    ASSERT_NEAR(portable::log(1 + x) / std::log(1 + x), 1, 1e-15) << x;
    ASSERT_NEAR(portable::log(std::exp(700 * x)), 700 * x, 1e-12) << x;
    ASSERT_NEAR(portable::erfc(3 * x) / std::erfc(3 * x), 1, 1e-12) << x;
    ASSERT_NEAR(portable::erfc(26 * x) / std::erfc(26 * x), 1, 1e-12) << x;
  }
  EXPECT_EQ(portable::exp(-1e300), 0);
  EXPECT_EQ(portable::exp(1e300), INFINITY);
  EXPECT_EQ(portable::erfc(1e300), 0);
}

// The sum was taken on x86-64. Other processors and compilers must reach the same bits.
TEST(PairEvalue, HasTheSameBitsEverywhere) {
  std::mt19937 random(4);
  const SchemeOptions options(Alphabet::kProtein, true);
  const Scheme scheme(options);
  uint64_t sum = 0;
  for (size_t length = 20; length < 220; length += 2) {
    const std::string_view letters = "KKKKNNNIIEEACDFGHLMPQRSTVWY";
    const std::string query = random_sequence(letters, length, random);
    const std::string target = random_sequence(letters, 150, random).append(query, 0, length / 8);
    const int score = alignment_score(scheme, query, target, sweep);
    sum += std::bit_cast<uint64_t>(pair_evalue(scheme, KarlinAltschul::of(options).value(), query,
                                               target, score, 1e7, sweep, [] {}));
  }
  EXPECT_EQ(sum, 14560918155744860275U);
}

TEST(EvalueFloor, FallsWithTheScoreAndLiesUnderEveryLength) {
  std::mt19937 random(2);
  for (const SchemeOptions& options : published_scorings()) {
    SCOPED_TRACE(name_of(options));
    const KarlinAltschul statistics = KarlinAltschul::of(options).value();
    const int best_match = Scheme(options).scoring().best_match;
    for (const bool of_query : {true, false, true, false}) {
      const std::string fixed(random_length(40000, random), 'A');
      const EvalueFloor floor(statistics, 1, fixed, of_query);
      double previous = INFINITY;
      for (int score = 0; previous > 0; score += 1 + score / 40) {
        const double least = floor.at(score);
        ASSERT_LE(least, previous) << score;
        previous = least;
        const size_t shortest = score / best_match;
        const auto other = static_cast<double>(shortest + random_length(1e5, random));
        const auto length = static_cast<double>(fixed.size());
        ASSERT_LE(least,
                  statistics.rate(score, of_query ? length : other, of_query ? other : length))
            << score << " " << length << " " << other;
      }
    }
  }
}

TEST(EvalueFloor, IsTight) {
  const KarlinAltschul statistics = KarlinAltschul::of({Alphabet::kProtein, true}).value();
  for (const size_t length : {20, 300, 5000}) {
    const EvalueFloor floor(statistics, 1, std::string(length, 'A'), true);
    for (const int score : {30, 70, 200}) {
      double least = INFINITY;
      for (int other = 1; other < 1'000'000; other += 1 + other / 50) {
        least = std::min(least, statistics.rate(score, static_cast<double>(length), other));
      }
      EXPECT_GT(floor.at(score), least / 1.25) << length << " " << score;
    }
  }
}

TEST(EvalueFloor, HoldsForPairsAndGivesTheLeastScore) {
  std::mt19937 random(3);
  for (const SchemeOptions& options : published_scorings()) {
    const Scheme scheme(options);
    const KarlinAltschul statistics = KarlinAltschul::of(options).value();
    for (int round = 0; round < 12; ++round) {
      // The first few letters alone make a biased sequence.
      const std::string_view all =
          options.alphabet == Alphabet::kProtein ? "QWSPEKGALVIDNTRFYHMCXBZU*" : "ATGCNacgu";
      const std::string_view letters = all.substr(0, 1 + random() % all.size());
      const std::string query = random_sequence(letters, random_length(600, random) - 1, random);
      const std::string target =
          round % 2 == 0 ? mutated(query, letters, random)
                         : random_sequence(letters, random_length(600, random) - 1, random);
      SCOPED_TRACE(testing::Message() << name_of(options) << " " << query << " " << target);
      const auto residues = static_cast<double>(random_length(1e12, random));
      const int score = alignment_score(scheme, query, target, sweep);
      const double evalue =
          pair_evalue(scheme, statistics, query, target, score, residues, sweep, [] {});
      ASSERT_TRUE(std::isfinite(evalue));
      for (const bool of_query : {true, false}) {
        const EvalueFloor floor(statistics, residues, of_query ? query : target, of_query);
        ASSERT_LE(floor.at(score), evalue);
        const int least = floor.least_score(evalue);
        ASSERT_LE(least, score);
        ASSERT_LE(floor.at(least), evalue);
        ASSERT_TRUE(least == 0 || floor.at(least - 1) > evalue);
        ASSERT_EQ(floor.least_score(-1), EvalueFloor::kUnreachable);
        ASSERT_EQ(floor.least_score(NAN), 0);
      }
    }
  }
}

}  // namespace
}  // namespace akin::test
