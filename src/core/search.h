// Queries against segments, on any device. The engine and a backend that works alone both search
// through here.
#pragma once

#include <tuple>

#include "kernels/device.h"
#include "src/core/dense/query.h"
#include "src/core/segment/segment_set.h"
#include "src/core/sequence/scheme.h"

namespace akin {

using kernels::Selection;

/// A row that may be near. Candidates sort by bound. A sequence's is exactly its negated score,
/// or minus infinity if its alignment is too long for one step and is left to the caller.
struct Candidate {
  float bound;
  uint32_t segment;
  uint32_t slot;

  bool operator<(const Candidate& other) const {
    return std::tie(bound, segment, slot) < std::tie(other.bound, other.segment, other.slot);
  }
};

/// One of several equal shares of a segment's batches, so that a long search can run in steps.
struct Share {
  uint32_t number = 0;
  uint32_t count = 1;
  uint32_t width = 1;  ///< batches are dealt out so many at a time, to keep a device's threads busy
  /// The width counts targets instead, though a batch still stays whole.
  bool counts_targets = false;
};

/// How far an approximate search reads (src/core/ivf/stopping_rule.h). The default is for an exact
/// one.
struct Effort {
  float confidence = 0;  ///< at which it stops
  uint32_t depth = 0;    ///< of the neighbours whose recall counts
  uint32_t rows = 0;     ///< that a typical query reads
  float misses = 0;      ///< the share of those neighbours that it may miss

  explicit operator bool() const { return rows > 0; }
};

/// For the rows that are near a given one, or that align with some strands, or else for nothing.
struct Search {
  OwnedRow row = {};
  QueryOptions options = {};
  std::vector<Strand> strands = {};
  Share share = {};
  Selection selection = {};
  Effort effort = {};
  bool prunes = false;  ///< an exact search tries to rule out cells and blocks
  /// How many IVF regions the whole index has. A search that is given them all can skip the rows
  /// that they have superseded.
  uint32_t regions = UINT32_MAX;

  bool uses_cells() const { return effort || prunes; }

  /// Of the rows that it scores.
  Shape shape() const { return strands.empty() ? row.shape : kSequenceShape; }
  /// Cells of the score matrix for each residue that is searched.
  uint64_t cells_per_residue() const {
    return strands.empty() ? 0 : strands.size() * strands.front().residues.size();
  }

  /// Whether a single batch of sequences could take a processor over a few tenths of a second.
  bool has_long_query() const;

  /// The time that a segment of sequences takes, in cells of the fastest kernel.
  uint64_t cost_of(uint64_t bytes, uint32_t rows) const;

  /// Whether its best rows are also the best of `other`, which has the same options.
  bool covers(const Search& other) const;

  static void fields(auto& self, auto& visit) {
    visit(self.row, self.options, self.strands, self.share, self.selection, self.effort,
          self.prunes, self.regions);
  }
};

struct SearchResults {
  /// For each search, sorted unless they are sequences. `segment` is a member's number.
  std::vector<std::vector<Candidate>> candidates;
  uint64_t rows = 0;   ///< that were scored, for all the searches together
  uint64_t bytes = 0;  ///< of codes, or cells of alignments, likewise
  double ms = 0;
};

/// Copies a segment's blocks to a device, as it searches them. Null if it has none.
kernels::DeviceBytes upload_blocks(kernels::Device& device, Bytes segment);

/// Whether searches approximate and prune. If not, they are exact and read all rows.
enum class CellUse { kAsAsked, kNone };

/// There is at least one search. Throws unless all have the set's shape. It ends with a release()
/// of the reader, unless it throws.
SearchResults search(kernels::Device& device, SegmentReader& reader, const SegmentSet& segments,
                     std::span<const Search* const> searches, CellUse cell_use = CellUse::kAsAsked);

/// The same for segments that are at hand. Their numbers are their positions.
SearchResults search(kernels::Device& device, std::span<const PlacedSegment> segments,
                     std::span<const Search* const> searches, CellUse cell_use = CellUse::kAsAsked);

}  // namespace akin
