#include "kernels/selftest/self_test.h"

#include <random>
#include <stdexcept>

#include "kernels/reference/scan.h"
#include "kernels/selftest/alignment_trial.h"
#include "kernels/selftest/points_trial.h"
#include "kernels/selftest/resident_trial.h"

namespace akin::kernels {
namespace {

constexpr uint32_t kFrames = 2;

class Generator {
 public:
  Generator(const ScanTrial& trial, uint32_t stream)
      : extreme_(trial.extreme_codes), random_(trial.seed * 1000003ULL + stream * 7919ULL + 1) {
    random_.discard(2);
  }

  int8_t code() {
    const int code = std::uniform_int_distribution(-127, 127)(random_);
    return static_cast<int8_t>(!extreme_ ? code : code < -120 ? -127 : 127);
  }

  float between(float low, float high) {
    return std::uniform_real_distribution(low, high)(random_);
  }

  /// Mostly `usual`, and now and then `rare`.
  float mostly(float usual, float rare) { return between(0, 1) < 0.98F ? usual : rare; }

  RowMask mask(TrialMasks masks) {
    if (masks == TrialMasks::kEmpty || (masks == TrialMasks::kSparse && between(0, 1) < 0.9F))
      return 0;
    const auto word = [this] { return std::uniform_int_distribution<RowMask>()(random_); };
    const auto row = [&word] { return word() % kBlockRows; };
    const RowMask from = ~RowMask{0} << row();
    const RowMask kinds[] = {0,
                             ~RowMask{0},
                             word(),
                             from,
                             from >> row(),
                             RowMask{1} << row(),
                             RowMask{1} << row() | RowMask{1} << row() | RowMask{1} << row()};
    return kinds[word() % std::size(kinds)];
  }

 private:
  bool extreme_;
  std::minstd_rand random_;
};

/// In a clustered trial, it is mostly the code of one of a few directions.
int8_t code_of(const ScanTrial& trial, Generator& random, Generator& direction) {
  if (!trial.clustered) return random.code();
  return static_cast<int8_t>((3 * direction.code() + random.code()) / 4);
}

Generator direction_of(const ScanTrial& trial, size_t row_or_query) {
  constexpr uint32_t kDirections = 13;
  return {trial, UINT32_MAX - static_cast<uint32_t>(row_or_query % kDirections)};
}

std::vector<std::byte> make_blocks(const ScanTrial& trial, uint32_t first_row, uint32_t rows) {
  const uint32_t bytes = trial.nibbles ? trial.dims / 2 : trial.dims;
  std::vector<std::byte> blocks(blocks_for(rows) * block_bytes(bytes));
  const float typical_norm = std::sqrt(static_cast<float>(trial.dims));
  for (uint32_t row = 0; row < rows; ++row) {
    Generator random(trial, (first_row + row) % trial.distinct_rows + 1);
    Generator direction = direction_of(trial, first_row + row);
    std::byte* block = &blocks[row / kBlockRows * block_bytes(bytes)];
    for (uint32_t dim = 0; dim < bytes; ++dim) {
      const int8_t code = code_of(trial, random, direction);
      block[code_offset(row % kBlockRows, dim)] =
          static_cast<std::byte>(trial.nibbles && code == 127 ? 0xFF : code);
    }
    reinterpret_cast<BlockHeader*>(block)->set(
        row % kBlockRows,
        {.scale = random.between(0.005F, 0.01F),
         .code_norm = typical_norm * random.between(1, 1.5F),
         .error = random.mostly(random.between(0, 0.01F), INFINITY),
         .norm = random.mostly(random.mostly(typical_norm * random.between(1, 2), 1e-20F), 0),
         .along = random.between(-1, 1)});
    if (trial.decoy_period != 0 && (first_row + row) / kBlockRows % trial.decoy_period == 0) {
      reinterpret_cast<BlockHeader*>(block)->set(
          row % kBlockRows, {.code_norm = random.between(1e3F, 2e3F), .norm = 1});
    }
  }
  return blocks;
}

QueryTerms make_query(const ScanTrial& trial, size_t query, Generator& random, int8_t* codes) {
  const float typical_norm = std::sqrt(static_cast<float>(trial.dims));
  Generator direction = direction_of(trial, query);
  int32_t code_sum = 0;
  for (uint32_t dim = 0; dim < trial.dims; ++dim) {
    codes[dim] = code_of(trial, random, direction);
    code_sum += codes[dim];
  }
  return {.metric = kBoundedMetrics[((trial.one_metric ? 0 : query) + trial.seed) %
                                    std::size(kBoundedMetrics)],
          .code_sum = code_sum,
          .scale = random.between(0.005F, 0.01F),
          .code_norm = typical_norm * random.between(1, 1.5F),
          .error = random.between(0, 0.01F),
          .norm = typical_norm * random.between(1, 2),
          .shrink = random.between(0.99F, 1),
          .offset = random.between(-1, 1),
          .per_along = random.between(-1, 1),
          .per_error = random.between(0, 1),
          .per_code_norm = random.between(0, 0.01F),
          .per_norm = random.between(0, 0.01F),
          .zero_row_bound = query % 2 == 0 ? INFINITY : -INFINITY};
}

}  // namespace

bool check_scan(Device& device, const ScanTrial& trial, const ScanCheck& check) {
  const size_t queries = trial.selections.size();
  Generator random(trial, 0);
  std::vector<int8_t> codes(kFrames * queries * padded_dims(trial.dims));
  std::vector<QueryTerms> terms;
  for (size_t i = 0; i < kFrames * queries; ++i) {
    terms.push_back(make_query(trial, i % queries, random, &codes[i * padded_dims(trial.dims)]));
  }

  std::vector<std::vector<std::byte>> on_host;
  std::vector<ScanPart> parts;
  uint32_t blocks = 0;
  for (const uint32_t rows : trial.part_rows) {
    on_host.push_back(make_blocks(trial, blocks * kBlockRows, rows));
    parts.push_back(
        {on_host.back().data(), rows, blocks, static_cast<uint32_t>(parts.size() % kFrames)});
    blocks += blocks_for(rows);
  }
  std::vector<RowMask> masks(trial.masks == TrialMasks::kNone ? 0 : blocks);
  for (RowMask& mask : masks) mask = random.mask(trial.masks);
  const ScanJob job{trial.dims, parts,         trial.selections, terms, codes, {}, {},
                    masks,      trial.nibbles, trial.error_share};

  std::vector<DeviceBytes> on_device;
  std::vector<ScanPart> placed_parts = parts;
  for (size_t i = 0; i < parts.size(); ++i) {
    on_device.push_back(device.upload(on_host[i]));
    device.arrange_for_scans(on_device.back().get(), blocks_for(parts[i].rows), trial.dims);
    placed_parts[i].blocks = on_device.back().get();
  }
  ScanJob placed = job;
  placed.parts = placed_parts;
  return check(job, placed);
}

bool agrees(Device& device, const ScanTrial& trial) {
  return check_scan(device, trial, [&device](const ScanJob& on_host, const ScanJob& on_device) {
    return device.scan(on_device).keys == reference::scan(on_host).keys;
  });
}

void self_test(Device& device) {
  // Fifteen queries make a tile of every size. The last two trials take a GPU through its stages,
  // with split codes and without, for a query alone and in a tile.
  std::vector<Selection> fifteen;
  for (uint32_t query = 0; query < 15; ++query)
    fifteen.push_back({1 + query * query * 5, query % 4 == 3 ? 0.0F : INFINITY});
  const ScanTrial scans[] = {
      {.dims = 133, .part_rows = {130, 1, 300}, .selections = fifteen, .masks = TrialMasks::kMixed},
      {.dims = 133, .part_rows = {8200, 70}, .selections = {{9}}, .seed = 1, .clustered = true},
      {.dims = 5,
       .part_rows = {8200, 70},
       .selections = {{9}, {1}, {50}, {7}, {2}},
       .one_metric = true}};
  for (const ScanTrial& scan : scans) {
    if (!agrees(device, scan))
      throw std::runtime_error("self-test failed: the vector scan differs from the reference");
  }
  if (!agrees(device, PointsTrial{.dims = 37, .points = 35, .rows = 70}) ||
      !agrees(device, ResidentTrial{.metric = Metric::kCosine, .dims = 70, .points = 60, .k = 5})) {
    throw std::runtime_error("self-test failed: a comparison of points differs from the reference");
  }
  // Short and long queries in 16 bits, then scores that need 32.
  const AlignmentTrial alignments[] = {{Ends::kLocal, 40, std::vector<uint16_t>(20, 30)},
                                       {Ends::kFreeTarget, 300, {40, 33, 0}},
                                       {.ends = Ends::kLocal,
                                        .query_length = 520,
                                        .target_lengths = {520},
                                        .letters = 1,
                                        .largest_score = 127}};
  for (const AlignmentTrial& alignment : alignments) {
    if (!agrees(device, alignment)) {
      throw std::runtime_error("self-test failed: an alignment differs from the reference");
    }
  }
}

}  // namespace akin::kernels
