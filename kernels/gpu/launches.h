// The GPU kernels: their arguments, and the share of the work that each group of threads takes.
// kernels/gpu/simt has them for CUDA and HIP, and kernels/vulkan as shaders, which read these
// structs as their push constants. Every pointer is to the GPU's memory.
#pragma once

#include "kernels/device.h"
#include "kernels/gpu/scan_launches.h"

namespace akin::kernels::gpu {

enum class Kernel : uint32_t {
  kFilterOne,
  kFilterMany,
  kFilterWide,
  kFilterHalfWide,
  kTrim,
  kSplitCodes,
  kShortlistBounds,
  kShortlistMasks,
  kContacts,
  kClear,  // resident_launches.h
  kEncode,
  kMaskPairs,
  kGuessNearest,
  kMeasureOwn,
  kSettleLabels,
  kMovePoints,
  kTakeMeans,
  kListPairs,
  kMeasureGaps,
  kLinkPairs,
  kNorms,
  kScale,
  kSumSquares,
  kSumProducts,
  kSumGaps,
  kAlignWide,
  kSweep,
  kAlignPacked,
  kAlignPackedShort,
  kAlignProfiled,
  kLocalSearchWide,  // local_search.h
  kLocalSearchPacked,
  kCount
};

/// A bit for each kernel.
using KernelSet = uint64_t;

constexpr KernelSet kernel_set(std::initializer_list<Kernel> kernels) {
  KernelSet set = 0;
  for (const Kernel kernel : kernels) set |= KernelSet{1} << static_cast<uint32_t>(kernel);
  return set;
}

/// Without these, kFilterMany takes batches of any size.
inline constexpr KernelSet kWideKernels =
    kernel_set({Kernel::kFilterWide, Kernel::kFilterHalfWide});
/// Without all of these, clustering keeps its points on the host.
inline constexpr KernelSet kResidentKernels =
    kernel_set({Kernel::kClear, Kernel::kEncode, Kernel::kMaskPairs, Kernel::kGuessNearest,
                Kernel::kMeasureOwn, Kernel::kSettleLabels, Kernel::kMovePoints, Kernel::kTakeMeans,
                Kernel::kListPairs, Kernel::kMeasureGaps, Kernel::kLinkPairs});
inline constexpr KernelSet kFloat64Kernels = kernel_set(
    {Kernel::kNorms, Kernel::kScale, Kernel::kSumSquares, Kernel::kSumProducts, Kernel::kSumGaps});
/// These align two pairs in each register. Without them, the wide kernels take all pairs.
inline constexpr KernelSet kPackedKernels =
    kernel_set({Kernel::kAlignPacked, Kernel::kAlignPackedShort, Kernel::kAlignProfiled,
                Kernel::kLocalSearchPacked});
/// Without these, a local search is a list of pairs like any other.
inline constexpr KernelSet kLocalSearchKernels =
    kernel_set({Kernel::kLocalSearchWide, Kernel::kLocalSearchPacked});

/// Counts of groups.
struct Grid {
  size_t x;
  size_t y = 1;
};

inline constexpr size_t kMaxGridSide = 65535;

// Points. x counts kGroupPoints points, and y blocks of the panel or positions in `blocks`.

struct PointsArguments {
  const std::byte* panel;
  const std::byte* points;
  const uint32_t* picks;  ///< for shortlists
  Shortlist*
      shortlists;  ///< kShortlistBounds lowers the floors and ceilings, kShortlistMasks the rest
  RowMask* candidates;
  const uint32_t* blocks;  ///< for contacts
  const float* reaches;
  Contacts* contacts;
  float certain_reach;
  uint32_t dims;
  uint32_t rows;
  uint32_t count;
};

inline constexpr unsigned kGroupPoints = 128;
inline constexpr unsigned kTileQueries = 32;

// Float64. Roots and divisions are left to the host, since not every API rounds them correctly.

/// x counts kGroupVectors. kNorms writes squared norms to `numbers`; kScale multiplies by them.
struct VectorArguments {
  float* vectors;
  double* numbers;
  uint32_t count;
  uint32_t dims;
};

/// x counts kGroupColumns, and y kGroupRows.
struct SumArguments {
  const float* vectors;  ///< the rows', then the columns'
  double* sums;
  uint32_t rows;
  uint32_t columns;
  uint32_t dims;
};

inline constexpr unsigned kSumThreads = 256;
inline constexpr unsigned kGroupVectors = kSumThreads / kPartialSums;
inline constexpr unsigned kGroupColumns = 16;
inline constexpr unsigned kGroupRows = 32;

// Alignment. A wave takes a strip of the query, with kLaneRows rows in each lane.

inline constexpr unsigned kLaneRows = 8;
inline constexpr unsigned kShortLaneRows = 2;

struct Task {
  const uint8_t* query;
  const uint8_t* target;
  uint32_t rows;
  uint32_t columns;
  uint32_t stride;  ///< between the target's residues
  uint32_t result;  ///< its place among the scores
};

/// The grid's waves take the tasks in turn: one each, or two if packed.
struct AlignArguments {
  const Scoring* scoring;
  const Task* tasks;
  const uint64_t* profile;  ///< kAlignProfiled: [strip][target letter][lane], a byte for each row
  Edge* edges;              ///< [wave][longest], between one strip and the next
  int32_t* scores;
  uint32_t count;
  uint32_t longest;  ///< of the targets
  /// With Properties::max_columns, a wave has one task, and goes on from these rows' edges and
  /// score.
  uint32_t first_row;
  uint32_t last_row;
};

inline constexpr uint32_t kPieceColumns = 256;

/// What one strip of a tile carries from each of its pieces to the next.
struct StripState {
  int32_t corner;
  Peak peak;
};

/// Sweeps the pieces on one anti-diagonal of a tile. x counts strips, with a wave for each.
struct SweepArguments {
  const Scoring* scoring;
  const uint8_t* query;
  const uint8_t* target;
  Edge* top;
  Edge* left;
  StripState* strips;
  uint32_t rows;
  uint32_t columns;
  uint32_t diagonal;
  uint32_t first_strip;
};

}  // namespace akin::kernels::gpu
