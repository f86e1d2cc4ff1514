// Scores and tracebacks against the whole-matrix reference, ties included.

#include "src/core/sequence/aligner.h"

#include "kernels/cpu/device.h"
#include "kernels/reference/alignment.h"
#include "test/unit/sequence_support.h"
#include "test/unit/support.h"

namespace akin::test {
namespace {

namespace reference = kernels::reference;

int32_t rescore(const Scoring& scoring, Residues query, Residues target, std::string_view columns) {
  int32_t score = 0;
  size_t row = 0;
  size_t column = 0;
  char previous = 0;
  for (const char step : columns) {
    if (step == 'I' || step == 'D') {
      score -= scoring.gap_extend + (step == previous ? 0 : scoring.gap_open);
      ++(step == 'I' ? row : column);
    } else {
      score += scoring.matrix[query[row++]][target[column++]];
    }
    previous = step;
  }
  EXPECT_EQ(std::pair(row, column), std::pair(query.size(), target.size()));
  return score;
}

class Aligner : public EachTarget {
 protected:
  void check(const SchemeOptions& options, const std::string& query, const std::string& target) {
    const Scheme scheme(options);
    const std::vector<uint8_t> target_codes = codes_of(target);
    std::optional<reference::Path> expected;
    Strand best;
    for (const Strand& strand : scheme.strands_of_query(query)) {
      const reference::Path path = reference::trace(strand.scoring, strand.residues, target_codes);
      if (expected && path.score <= expected->score) continue;
      expected = path;
      best = strand;
    }

    const Alignment found = align(scheme, query, target, sweep_);
    const auto length = static_cast<uint32_t>(query.size());
    const Stretch rows =
        found.reverse ? Stretch{length - found.query.end, length - found.query.begin} : found.query;
    std::string steps = found.columns;
    std::ranges::replace_if(steps, [](char step) { return step == '=' || step == 'X'; }, 'M');
    ASSERT_EQ(found.reverse, best.reverse);
    ASSERT_EQ((reference::Path{found.score, rows.end, found.target.end, steps}), expected);
    EXPECT_EQ(
        rescore(best.scoring, std::span(best.residues).subspan(rows.begin, rows.end - rows.begin),
                std::span(target_codes)
                    .subspan(found.target.begin, found.target.end - found.target.begin),
                steps),
        found.score);
    EXPECT_EQ(alignment_score(scheme, query, target, sweep_), found.score);
    EXPECT_NO_THROW(format_alignment(query, target, found, found.cigar()));

    int32_t turned = kernels::kNoScore;
    for (const Strand& strand : scheme.strands_of_target(target)) {
      turned = std::max(turned, reference::score(strand.scoring, strand.residues, codes_of(query)));
    }
    EXPECT_EQ(turned, found.score);
  }

  SchemeOptions random_options(Alphabet alphabet) {
    SchemeOptions options(alphabet, random_() % 2 == 0);
    options.free_ends = std::array{"none", "target", "both"}[random_() % 3];
    if (random_() % 2 == 0) return options;
    options.gap_open = static_cast<int>(random_() % 8);
    options.gap_extend = static_cast<int>(random_() % 3) + (options.gap_open == 0 ? 1 : 0);
    if (alphabet == Alphabet::kProtein) {
      options.matrix = "PAM30";
    } else {
      options.matrix =
          std::array{"none", "NUC44",
                     "A C G T\nA 3 -1 0 -9\nC -4 2 1 -2\nG -2 -2 5 0\nT 1 -3 -1 1"}[random_() % 3];
      options.strand = std::array{"both", "forward", "reverse"}[random_() % 3];
    }
    return options;
  }

  void check_random(size_t query_length, size_t flank) {
    const std::string_view letters =
        std::array{"AT", "ACGT", "ACGTacgtUNR", "ACDEFGHIKLMNPQRSTVWYUOBX*"}[random_() % 4];
    const std::string query = random_sequence(letters, query_length, random_);
    const std::string target = random_sequence(letters, random_() % (flank + 1), random_) +
                               (random_() % 4 == 0 ? "" : mutated(query, letters, random_)) +
                               random_sequence(letters, random_() % (flank + 1), random_);
    const SchemeOptions options =
        random_options(letters.size() > 20 ? Alphabet::kProtein : Alphabet::kNucleotide);
    random_() % 4 == 0 ? check(options, target, query) : check(options, query, target);
  }

  std::mt19937 random_{static_cast<uint32_t>(GetParam())};
  kernels::cpu::CpuDevice device_{2};
  Sweep sweep_ = [this](const Scoring& scoring, const kernels::Tile& tile) {
    return device_.sweep(scoring, tile);
  };
};

TEST_P(Aligner, TracesShortPairsAsTheReferenceDoes) {
  for (int i = 0; i < 1500 && !HasFailure(); ++i)
    check_random(random_() % (1 + random_() % 120), 10);
}

TEST_P(Aligner, TracesAcrossTilesAsTheReferenceDoes) {
  for (int i = 0; i < 25 && !HasFailure(); ++i) check_random(500 + random_() % 1200, 400);
}

TEST_P(Aligner, TracesThroughNestedGrids) {
  for (int i = 0; i < 6 && !HasFailure(); ++i) check_random(60, 150000);
}

INSTANTIATE_TEST_SUITE_P(On, Aligner, EachTarget::all(), EachTarget::name);

}  // namespace
}  // namespace akin::test
