// Choices that only a run on the hardware can settle. The environment variable AKIN_GPU_TUNING
// overrides them, as in "many_queries=9,stage_growth=32", and akin-tune tries their values.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace akin::kernels::gpu {

inline constexpr const char* kTuningVariable = "AKIN_GPU_TUNING";

struct Tuning {
  uint32_t many_queries = 3;         ///< from so many on, a scan takes them in tiles
  uint32_t wide_queries = 65;        ///< and from so many on, in wide tiles
  uint32_t stage_growth = 16;        ///< each stage of a scan covers so many times the rows
  uint32_t first_stage_rows = 8192;  ///< at least
  uint32_t align_waves = 24;         ///< for each multiprocessor
  uint32_t profile_rows = 129;       ///< from so many on, a search aligns by a profile of its query
  uint32_t long_lane_rows = 16;      ///< for each lane, in a local search of a long target
  uint32_t piece_kb = 8192;          ///< of a transfer that overlaps other work
  uint32_t scratch_kb = 262144;      ///< for each of two pieces, and at most a 16th of the memory

  /// Throws for a name or a value that it does not know.
  static Tuning from_environment();
};

struct TuningParameter {
  std::string_view name;
  uint32_t Tuning::* member;
  std::array<uint32_t, 5> trials;
};

inline constexpr TuningParameter kTuningParameters[] = {
    {"many_queries", &Tuning::many_queries, {2, 3, 4, 5, 9}},
    {"wide_queries", &Tuning::wide_queries, {9, 17, 33, 65, 100000}},
    {"stage_growth", &Tuning::stage_growth, {4, 8, 16, 32, 128}},
    {"first_stage_rows", &Tuning::first_stage_rows, {512, 2048, 8192, 32768, 65536}},
    {"align_waves", &Tuning::align_waves, {8, 16, 24, 32, 48}},
    {"profile_rows", &Tuning::profile_rows, {1, 65, 129, 513, 100000}},
    {"long_lane_rows", &Tuning::long_lane_rows, {4, 8, 16, 24, 32}},
    {"piece_kb", &Tuning::piece_kb, {512, 2048, 8192, 32768, 131072}},
    {"scratch_kb", &Tuning::scratch_kb, {16384, 65536, 131072, 262144, 524288}},
};

}  // namespace akin::kernels::gpu
