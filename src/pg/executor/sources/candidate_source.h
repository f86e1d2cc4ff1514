// A stream of rows for a search to judge, each with a lower bound on its distance.
#pragma once

#include "src/pg/offload/engine_link.h"

extern "C" {
#include <storage/itemptr.h>
}

namespace akin::pg {

/// What one scan is looking for.
struct ScanRequest {
  bool null_query = false;  ///< every distance is NULL
  /// With the limit past which rows are not wanted. It is for nothing if no row can be scored.
  Search search;
  std::optional<Query> query;    ///< the search's row, if that is a dense vector
  std::optional<Scheme> scheme;  ///< for sequences
  float null_bound = INFINITY;   ///< for rows whose distance is NULL; NaN if they are not wanted
  bool ordered = false;          ///< if not, each round's rows come in the table's order
  double expected_fetches = 0;
  /// Under 1, a source may miss that share of the nearest `depth` rows in each round, and give them
  /// in a later one, out of order.
  double recall = 1;
  double depth = 0;

  bool scores(Shape shape) const { return shape != kNullShape && shape == search.shape(); }
  /// Whether rows must be packed in segments to be scored.
  bool needs_packing() const { return search.shape() != kNullShape && !query; }
  bool wants(float bound) const { return bound <= search.selection.limit; }

  /// For rows that are not scored: NULLs, long sequences, and vectors of other dimensions. The last
  /// come first, so that one which passes the filter raises its error, as in a sequential scan.
  float fixed_bound(Shape shape) const {
    return null_query || shape == kNullShape ? null_bound : -INFINITY;
  }
};

struct CandidateRow {
  ItemPointerData tid = {};  ///< invalid when there is no row just now
  float bound = 0;
};

class CandidateSource {
 public:
  CandidateSource() = default;
  CandidateSource(const CandidateSource&) = delete;
  CandidateSource& operator=(const CandidateSource&) = delete;
  virtual ~CandidateSource() = default;

  /// Starts a scan, which the request must outlive.
  virtual void start(ScanRequest& request) = 0;

  /// Nothing once there are no more rows. In an ordered scan, no row to come has a smaller bound.
  virtual std::optional<float> watermark() const = 0;

  /// The next row, while there is a watermark.
  virtual CandidateRow next() = 0;

  /// Starts another round, unless the last had the request's recall at this depth.
  virtual bool deepen(double /*depth*/) { return false; }

  /// Releases what the server would not free by itself. The source may be started again.
  virtual void close() = 0;

  SearchStatistics& statistics() { return link_.statistics; }

 protected:
  EngineLink link_;
};

}  // namespace akin::pg
