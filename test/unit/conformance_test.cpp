// Every back end against the scalar reference: the CPU on each instruction set, the CUDA and HIP
// source under the emulators, and each module's first device. The emulators must load, and
// AKIN_REQUIRE_DEVICE=cuda makes the lack of that device a failure too.

#include <set>

#include "kernels/cpu/device.h"
#include "kernels/cpu/host.h"
#include "kernels/gpu/tuning.h"
#include "kernels/module.h"
#include "kernels/reference/scan.h"
#include "kernels/selftest/alignment_trial.h"
#include "kernels/selftest/points_trial.h"
#include "kernels/selftest/resident_trial.h"
#include "kernels/selftest/self_test.h"
#include "test/unit/support.h"

namespace akin::test {
namespace {

using kernels::AlignmentTrial;
using kernels::Ends;
using kernels::Key;
using kernels::ScanJob;
using kernels::ScanTrial;
using kernels::Selection;
using kernels::TrialMasks;

struct BackEnd {
  std::string name;
  std::optional<InstructionSet> cpu = {};  ///< nothing for a module
};

void PrintTo(const BackEnd& back_end, std::ostream* out) {
  *out << back_end.name;
}

std::vector<BackEnd> back_ends() {
  std::vector<BackEnd> all{{"emulator"}, {"emulator_hip32"}, {"emulator_hip64"}, {"cuda"},
                           {"hip"},      {"vulkan"}};
  for (const InstructionSet set : supported_sets()) all.push_back({test_name(set), set});
  return all;
}

class Conformance : public testing::TestWithParam<BackEnd> {
 protected:
  void SetUp() override {
    const auto& [name, cpu] = GetParam();
    if (cpu) {
      kernels::cpu::instruction_set = *cpu;
      device_ = std::make_unique<kernels::cpu::CpuDevice>(3);
      return;
    }
    try {
      std::string file = "akin-" + name + ".so";
      std::ranges::replace(file, '_', '-');
      const kernels::Backend backend = kernels::load_module(beside_tests(file));
      if (backend.discover().empty()) throw std::runtime_error("there is no device");
      device_ = kernels::gpu::make_device(backend.open(0));
    } catch (const std::exception& error) {
      const char* required = std::getenv("AKIN_REQUIRE_DEVICE");
      ASSERT_TRUE(required == nullptr || name != required) << error.what();
      ASSERT_FALSE(name.starts_with("emulator")) << error.what();
      GTEST_SKIP() << error.what();
    }
  }

  void TearDown() override { kernels::cpu::instruction_set = supported_sets().back(); }

  void reopen(const char* tuning) {
    setenv(kernels::gpu::kTuningVariable, tuning, 1);
    SetUp();
    unsetenv(kernels::gpu::kTuningVariable);
  }

  bool agrees(const ScanTrial& trial) { return kernels::agrees(*device_, trial); }

  void align_with_all_ends(AlignmentTrial trial) {
    for (int ends = 0; Ends{ends} < Ends::kCount; ++ends, ++trial.seed) {
      trial.ends = Ends{ends};
      EXPECT_TRUE(kernels::agrees(*device_, trial))
          << "ends " << ends << ", query " << trial.query_length << ", seed " << trial.seed;
    }
  }

  std::unique_ptr<kernels::Device> device_;
};

TEST_P(Conformance, PassesTheSelfTest) {
  EXPECT_NO_THROW(kernels::self_test(*device_));
}

TEST_P(Conformance, ScansEveryDimension) {
  for (const uint32_t dims :
       {1, 2, 3, 4, 5, 15, 16, 17, 31, 32, 33, 100, 125, 128, 129, 384, 769, 16000}) {
    EXPECT_TRUE(agrees({dims, {70, 3}, {{5}, {73}, {1}}, dims})) << dims;
    EXPECT_TRUE(agrees({dims, {65}, std::vector(9, Selection{65}), dims})) << dims;
  }
}

TEST_P(Conformance, ScansEveryRowCount) {
  for (const uint32_t rows : {1, 63, 64, 65, 511, 512, 513, 4095, 4096, 4097, 16384}) {
    EXPECT_TRUE(agrees({9, {rows}, {{10}, {rows}, {rows + 1}}, rows})) << rows;
  }
}

TEST_P(Conformance, ScansEveryBatchSize) {
  for (const uint32_t queries : {1, 2, 3, 4, 5, 6, 7, 8, 9, 17, 33, 64, 150}) {
    ScanTrial trial{24, {200, 64, 1}, std::vector(queries, Selection{7}), queries};
    EXPECT_TRUE(agrees(trial)) << queries;
    trial.one_metric = true;
    EXPECT_TRUE(agrees(trial)) << queries << " of one metric";
  }
}

/// After the first stage, a GPU reads the low bits of few of these rows.
TEST_P(Conformance, ScansClusteredRowsForOneQuery) {
  reopen("first_stage_rows=1,stage_growth=4");
  for (const uint32_t dims : {128, 300, 900}) {
    for (const TrialMasks masks : {TrialMasks::kNone, TrialMasks::kMixed}) {
      EXPECT_TRUE(agrees({.dims = dims,
                          .part_rows = {1000, 333},
                          .selections = {{3}, {20}, {1}},
                          .masks = masks,
                          .clustered = true}))
          << dims;
    }
  }
}

/// On Hopper these take the wide filter, with whole tiles, half tiles and rows too long for either.
TEST_P(Conformance, ScansLargeBatches) {
  const uint32_t rows = GetParam().name == "cuda" ? 16384 : 200;
  kernels::cpu::CpuDevice cpu(
      kernels::cpu::usable_cores());  // the reference is too slow for a GPU's
  reopen("first_stage_rows=1,stage_growth=4");
  uint32_t seed = 0;
  for (const auto& [dims, queries] :
       {std::pair{20U, 300}, {140, 128}, {256, 257}, {769, 130}, {1600, 66}}) {
    ScanTrial trial{.dims = dims,
                    .part_rows = std::vector(6, rows),
                    .selections = std::vector(queries, Selection{5}),
                    .seed = ++seed,
                    .masks = seed == 2 ? TrialMasks::kMixed : TrialMasks::kNone,
                    .one_metric = true,
                    .clustered = seed % 2 == 0};
    trial.part_rows.push_back(77);
    trial.selections.back() = {30, 0};
    EXPECT_TRUE(kernels::check_scan(
        *device_, trial,
        [&](const ScanJob& on_host, const ScanJob& job) {
          return device_->scan(job).keys ==
                 (GetParam().cpu ? kernels::reference::scan(on_host) : cpu.scan(on_host)).keys;
        }))
        << dims;
  }
}

TEST_P(Conformance, SelectsAnyCount) {
  EXPECT_TRUE(agrees({8, {16384, 16384, 5000}, {{1}, {2049}, {20000}, {UINT32_MAX / 2}}, 1}));
}

TEST_P(Conformance, SelectsAmongAMillionRows) {
  EXPECT_TRUE(agrees({1, {1100000}, {{200000}}, 1}));
}

TEST_P(Conformance, IsNotMisledByRowsThatASampleFinds) {
  reopen("first_stage_rows=2048");
  for (const size_t queries : {1, 9}) {
    EXPECT_TRUE(agrees({.dims = 4,
                        .part_rows = {16384, 16384},
                        .selections = std::vector(queries, Selection{10}),
                        .decoy_period = 4}));
  }
}

TEST_P(Conformance, AgreesUnderOtherTunings) {
  if (GetParam().cpu) GTEST_SKIP() << "only GPUs are tuned";
  for (const char* tuning :
       {"many_queries=2,stage_growth=2,first_stage_rows=1,piece_kb=1,profile_rows=1",
        "many_queries=99,stage_growth=3,first_stage_rows=200,align_waves=1,profile_rows=999"}) {
    reopen(tuning);
    EXPECT_TRUE(agrees({40, {3000, 5, 1000}, std::vector(35, Selection{9})})) << tuning;
    EXPECT_TRUE(agrees({.dims = 40,
                        .part_rows = {3000, 5, 1000},
                        .selections = std::vector(35, Selection{9}),
                        .masks = TrialMasks::kMixed}))
        << tuning;
    EXPECT_TRUE(kernels::agrees(*device_, kernels::PointsTrial{40, 150, 200})) << tuning;
    align_with_all_ends({{}, 600, std::vector<uint16_t>(70, 9)});
  }
}

TEST_P(Conformance, BreaksTiesByRow) {
  for (const uint32_t distinct : {1, 2, 7}) {
    EXPECT_TRUE(agrees({6, {16384, 9000}, {{1}, {100}, {513}, {10000}}, distinct, distinct}));
  }
}

TEST_P(Conformance, KeepsToTheLimit) {
  EXPECT_TRUE(
      agrees({16, {3000}, {{3000, 6}, {3000, -1}, {3000, -0.1F}, {5, -INFINITY}, {2, 0}}, 0}));
}

TEST_P(Conformance, DoesNotSaturate) {
  EXPECT_TRUE(agrees(
      {.dims = 16000, .part_rows = {64}, .selections = {{64}, {64}, {64}}, .extreme_codes = true}));
}

TEST_P(Conformance, ScansRandomJobs) {
  std::mt19937 random(7);
  const auto up_to = [&random](uint32_t most) {
    return static_cast<uint32_t>(1 + random() % most);
  };
  for (uint32_t seed = 0; seed < 25; ++seed) {
    ScanTrial trial{up_to(80), std::vector<uint32_t>(up_to(9)), std::vector<Selection>(up_to(12)),
                    seed};
    for (uint32_t& rows : trial.part_rows) rows = up_to(900);
    for (Selection& selection : trial.selections) selection.count = up_to(up_to(3000));
    EXPECT_TRUE(agrees(trial)) << seed;
    trial.masks = seed % 3 == 0 ? TrialMasks::kSparse : TrialMasks::kMixed;
    EXPECT_TRUE(agrees(trial)) << seed << ", masked";
  }
}

TEST_P(Conformance, ScansThroughMasks) {
  reopen("first_stage_rows=2048");
  for (const TrialMasks masks : {TrialMasks::kMixed, TrialMasks::kSparse, TrialMasks::kEmpty}) {
    for (const uint32_t queries : {1, 3, 9}) {
      // Enough live blocks for several of a GPU's stages, with decoys that overflow them.
      ScanTrial trial{.dims = 5,
                      .part_rows = {16384, 1, 16001, 63},
                      .selections = std::vector(queries, Selection{10}),
                      .seed = queries,
                      .decoy_period = 4,
                      .masks = masks};
      EXPECT_TRUE(agrees(trial)) << queries;
      trial.selections.back().count = 40000;
      EXPECT_TRUE(agrees(trial)) << queries << ", all rows";
    }
  }
}

/// A device may follow query lists, or not. Either way it returns only
/// rows of the plain scan, and loses no row that a query needs.
TEST_P(Conformance, LosesNothingNeededUnderHintsAndMasks) {
  constexpr uint32_t kQueries = 7;
  bool sparse = false;  // then a GPU gives each query its own blocks
  const auto needs = [&sparse](size_t query, size_t part) {
    return sparse ? query == part : (query + part) % 3 != 0;
  };
  const auto check = [&](const ScanJob& on_host, ScanJob job) {
    std::vector<uint32_t> lists;
    std::vector<size_t> ends;
    std::vector<size_t> part_of_block;
    for (size_t part = 0; part < job.parts.size(); ++part) {
      for (uint32_t query = 0; query < kQueries; ++query) {
        if (needs(query, part)) lists.push_back(query);
      }
      ends.push_back(lists.size());
      part_of_block.insert(part_of_block.end(), kernels::blocks_for(job.parts[part].rows), part);
    }
    job.query_lists = lists;
    job.query_list_ends = ends;
    const auto found = device_->scan(job).keys;
    const auto plain = kernels::reference::scan(on_host).keys;

    const auto block_of = [](Key key) { return kernels::key_row(key) / kernels::kBlockRows; };
    for (size_t query = 0; query < kQueries; ++query) {
      if (!std::ranges::includes(plain[query], found[query])) return false;
      for (const Key key : plain[query]) {
        if (needs(query, part_of_block[block_of(key)]) &&
            !std::ranges::binary_search(found[query], key))
          return false;
      }
    }
    return true;
  };
  for (const bool is_sparse : {false, true}) {
    for (const float limit : {0.0F, INFINITY}) {
      sparse = is_sparse;
      const ScanTrial trial{.dims = 12,
                            .part_rows = {700, 65, 1, 900, 300},
                            .selections = std::vector(kQueries, Selection{2000, limit}),
                            .masks = TrialMasks::kMixed};
      EXPECT_TRUE(kernels::check_scan(*device_, trial, check)) << sparse << ", limit " << limit;
    }
  }
}

TEST_P(Conformance, ScansNibblesIfItSaysSo) {
  if (!device_->scans_nibbles()) return;
  for (const uint32_t dims : {32, 96, 384}) {
    for (const uint32_t queries : {1, 3, 11}) {
      for (const float error_share : {1.0F, 0.2F}) {
        ScanTrial trial{.dims = dims,
                        .part_rows = {700, 65, 1, 300},
                        .selections = std::vector(queries, Selection{150}),
                        .seed = dims + queries,
                        .nibbles = true,
                        .error_share = error_share};
        EXPECT_TRUE(kernels::agrees(*device_, trial)) << dims << ", " << queries;
        trial.masks = TrialMasks::kMixed;
        trial.extreme_codes = true;
        EXPECT_TRUE(kernels::agrees(*device_, trial)) << dims << ", " << queries << ", masked";
      }
    }
  }
}

TEST_P(Conformance, ComparesPointsOfEveryDimension) {
  for (const uint32_t dims : {1, 2, 3, 4, 5, 15, 16, 17, 31, 32, 33, 100, 769}) {
    EXPECT_TRUE(kernels::agrees(*device_, kernels::PointsTrial{dims, 13, 67, dims})) << dims;
  }
  EXPECT_TRUE(kernels::agrees(*device_, kernels::PointsTrial{16000, 7, 17}));
}

TEST_P(Conformance, ComparesEveryCountOfPoints) {
  for (const uint32_t points : {1, 6, 33, 129, 520}) {
    for (const uint32_t rows : {1, 16, 17, 64, 65, 530}) {
      EXPECT_TRUE(kernels::agrees(*device_, kernels::PointsTrial{9, points, rows, points + rows}))
          << points << " by " << rows;
    }
  }
}

TEST_P(Conformance, ClustersResidentPoints) {
  using enum kernels::Metric;
  for (const kernels::ResidentTrial& trial : {kernels::ResidentTrial{kL2, 1, 1, 1},
                                              {kL2, 9, 1200, 1100},
                                              {kCosine, 16, 300, 129},
                                              {kL1, 17, 257, 1},
                                              {kL2, 64, 128, 64},
                                              {kL2, 200, 385, 65},
                                              {kCosine, 769, 129, 3},
                                              {kL2, 16000, 9, 2}}) {
    EXPECT_TRUE(kernels::agrees(*device_, trial)) << trial.dims;
  }
}

TEST_P(Conformance, AlignsEveryQueryLength) {
  for (const uint32_t length : {0, 1, 2, 7, 31, 32, 33, 64, 65, 128, 129, 255, 256, 257, 600}) {
    align_with_all_ends({{}, length, {70, 33, 32, 1, 0}, length});
  }
}

TEST_P(Conformance, AlignsFullAndPartBatches) {
  std::vector<uint16_t> lengths(150);
  for (size_t i = 0; i < lengths.size(); ++i) lengths[i] = i * 7 % 90;
  align_with_all_ends({{}, 60, lengths});
}

/// With so little scratch space, a GPU gives the long targets a launch or windows of their own.
TEST_P(Conformance, AlignsOneLongTargetAmongShortOnes) {
  std::vector<uint16_t> lengths(40, 25);
  lengths.insert(lengths.end(), {2500, 300});
  for (const char* tuning : {"scratch_kb=16", "scratch_kb=64,long_lane_rows=4"}) {
    reopen(tuning);
    align_with_all_ends({{}, 270, lengths});
  }
  for (const uint32_t seed : {0, 1})
    EXPECT_TRUE(kernels::agrees(*device_, {Ends::kLocal, 40, {9000, 1030, 1024, 50}, seed}))
        << seed;
}

TEST_P(Conformance, WidensScoresThatOutgrow8And16Bits) {
  align_with_all_ends(
      {.query_length = 900, .target_lengths = {1000, 900, 900, 100}, .largest_score = 127});
  align_with_all_ends({.query_length = 200,
                       .target_lengths = std::vector<uint16_t>(34, 60),
                       .gap_open = 10000,
                       .gap_extend = 127});
  EXPECT_TRUE(
      kernels::agrees(*device_, {Ends::kLocal, 1100, std::vector<uint16_t>(18, 1100), 0, 1, 127}));
}

TEST_P(Conformance, AlignsLongPairsAlongAWavefront) {
  // The emulators are slow, and shorter pairs already take many of a GPU's pieces.
  const uint16_t scale = GetParam().name.starts_with("emulator") ? 1 : 3;
  align_with_all_ends({{}, 850U * scale, {static_cast<uint16_t>(1000 * scale)}, 2, 4, 2, 5, 2});
  align_with_all_ends({{}, 6000U * scale, {20}});
  if (scale > 1) align_with_all_ends({{}, 300, {64000}});
}

TEST_P(Conformance, AlignsUnderRandomScorings) {
  std::mt19937 random(11);
  const auto below = [&random](uint32_t limit) { return static_cast<int32_t>(random() % limit); };
  for (uint32_t seed = 0; seed < (GetParam().cpu ? 200 : 30); ++seed) {
    AlignmentTrial trial{Ends{below(5)},
                         static_cast<uint32_t>(below(400)),
                         std::vector<uint16_t>(1 + below(40)),
                         seed,
                         static_cast<uint8_t>(1 + below(27)),
                         1 + below(1 + below(127)),
                         below(1 + below(200)),
                         below(1 + below(20))};
    trial.gap_open += trial.gap_extend == 0 ? 1 : 0;
    for (uint16_t& length : trial.target_lengths) length = below(1 + below(400));
    EXPECT_TRUE(kernels::agrees(*device_, trial)) << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(On, Conformance, testing::ValuesIn(back_ends()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace akin::test
