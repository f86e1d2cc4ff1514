// The arguments of the kernels behind kernels/resident.h, which only CUDA and HIP have.
#pragma once

#include "kernels/gpu/launches.h"
#include "kernels/resident.h"

namespace akin::kernels::gpu {

/// Of each group of these kernels.
inline constexpr unsigned kResidentThreads = 256;
/// Where four threads share a vector or a pair, a group takes so many.
inline constexpr unsigned kGroupQuads = kResidentThreads / 4;

/// Float32 vectors, each padded with zeros to a multiple of kPartialSums.
struct DeviceVectors {
  float* values;
  double* norms;  ///< squared; null unless the metric is the cosine
  uint32_t stride;
};

/// Of a place's offset x from the centre, whose codes stand for scale * codes.
struct alignas(16) CodeTerms {
  float scale;
  float norm;    ///< at least |x| and |scale * codes|
  float error;   ///< at least their distance; infinite for a place that no bound covers
  float square;  ///< |x|^2
};

/// Codes lie in slabs, which a product copies whole: [tile][slab][row of the tile][kSlabDims].
inline constexpr unsigned kSlabDims = 64;
inline constexpr unsigned kSlabBytes = kResidentTile * kSlabDims;
inline constexpr unsigned kRowLoads = kSlabDims / 16;

/// Where in its slab a row has one of its loads of 16 bytes, counted in those. They are swizzled,
/// so that the eight rows that a product reads together lie in different banks of shared memory.
AKIN_PORTABLE unsigned slab_load(unsigned row, unsigned load) {
  return row * kRowLoads + (load ^ row >> 1 ^ row >> 4) % kRowLoads;
}

struct DeviceCodes {
  std::byte* slabs;
  CodeTerms* terms;  ///< for whole tiles
};

/// x counts kResidentThreads * kClearedBytes, and y is 1.
struct ClearArguments {
  std::byte* start;
  size_t bytes;  ///< a multiple of 16
};

inline constexpr unsigned kClearedBytes = 256;

/// x counts kGroupQuads rows from `first`, to the end of a tile. Without picks, it sets the norms.
struct EncodeArguments {
  DeviceVectors vectors;
  const uint32_t* picks;  ///< the vector of each row, or null if they are numbered alike
  const float* centre;
  DeviceCodes codes;
  uint32_t dims;
  uint32_t first;
  uint32_t last;
};

/// One side of a product: the rows from `first`, which starts a tile, up to `last`.
struct ProductSide {
  DeviceCodes codes;
  uint32_t first;
  uint32_t last;
  const float* reaches = nullptr;  ///< [row - first], or null for zeros

  AKIN_PORTABLE uint32_t count() const { return last - first; }
  AKIN_PORTABLE uint32_t words() const { return blocks_for(count()); }
};

/// A column, and its squared distance as the codes give it, less the row's own square.
struct alignas(8) Guess {
  float estimate;
  uint32_t column;
};

/// Column tiles for each group, so that its pipeline of copies seldom starts empty.
inline constexpr unsigned kGroupColumnTiles = 8;
/// Threads of a group that hold the same row.
inline constexpr unsigned kRowGuesses = 8;

/// x counts kGroupColumnTiles tiles of columns, and y tiles of rows. kMaskPairs sets a bit for each
/// pair whose squared distance may be within the sum of the three reaches. kGuessNearest gives each
/// row's likely nearest columns.
struct ProductArguments {
  ProductSide rows;
  ProductSide columns;
  float reach;
  uint32_t slabs;
  void* results;  ///< RowMask [word of columns][row], or Guess [x][row][kRowGuesses]
};

/// For the points from `first` to `last`. x counts kGroupQuads points, or for kMovePoints
/// kGroupMoves.
struct AssignArguments {
  DeviceVectors points;
  DeviceVectors centroids;
  uint32_t* labels;     ///< [point]
  uint32_t* counted;    ///< [point]: one more than the label in whose sum it is, or zero for none
  double* distances;    ///< [point - first]: to the centroid of its label
  float* reaches;       ///< [point - first]: no centroid as near has a greater squared distance
  const void* results;  ///< of the product
  int64_t* sums;        ///< [plane][label][stride]
  uint32_t* sizes;
  uint32_t* moves;
  uint32_t guess_groups;  ///< unless zero, kMeasureOwn first takes the labels from the guesses
  bool squares;           ///< kMeasureOwn gives squared distances between places instead
  float fuzz;
  uint32_t k;
  uint32_t first;
  uint32_t last;
};

inline constexpr unsigned kMoveThreads = 32;
inline constexpr unsigned kGroupMoves = kResidentThreads / kMoveThreads;

/// x is the label.
struct MeansArguments {
  const int64_t* sums;
  const uint32_t* sizes;
  DeviceVectors centroids;
  float* means;
  uint32_t* copied_sizes;
};

/// Where a list holds one row's pairs with kResidentThreads words of columns, by column.
struct PairRun {
  uint32_t start;
  uint32_t count;
};

/// x counts kResidentThreads words, and y rows. Runs that do not fit are counted but not written.
struct ListArguments {
  const RowMask* masks;
  PairRun* runs;  ///< [y][x]
  PointPair* pairs;
  uint32_t* count;
  uint32_t capacity;
  uint32_t words;
  uint32_t first_column;
};

/// x counts kGroupQuads pairs. Each gives its `b`, and the squared distance between the places.
struct GapArguments {
  DeviceVectors vectors;
  const uint32_t* a_picks;  ///< the vector that each number stands for, or null
  const uint32_t* b_picks;
  const PointPair* pairs;
  Capture* gaps;
  uint32_t count;
};

/// x counts kResidentThreads masks.
struct LinkArguments {
  DeviceVectors points;
  const RowMask* masks;
  uint32_t* counts;
  uint32_t* offsets;  ///< from each point back to its parent in the union-find forest
  PointPair* kept;
  uint64_t* kept_count;
  double eps;
  Metric metric;
  uint32_t core_count;  ///< a core point's neighbours but itself, at least
  uint32_t first_row;
  uint32_t rows;
  uint32_t first_column;
  uint32_t words;
};

}  // namespace akin::kernels::gpu
