// Translates between the values of a search's SQL function and the bounds that its source works in.
#pragma once

#include "src/core/sequence/pair_evalue.h"
#include "src/pg/executor/scan/search_plan.h"
#include "src/pg/executor/sources/candidate_source.h"
#include "src/pg/types/row_decoder.h"

namespace akin::pg {

/// A place in the output's order. The second part puts NaN and NULL outside the infinities.
using Rank = std::pair<double, int>;

/// Ahead of every other rank, for a row whose distance would be an error.
extern const Rank kUnranked;

class Bounds {
 public:
  explicit Bounds(const SearchPlan& plan) : plan_(plan), decoder_(plan.function.type) {}

  /// Fills in what the request scores rows by, from the call's fixed arguments, none of them NULL.
  /// They must last for the scan. Returns false if the function will refuse them; the request then
  /// scores nothing, and the first row that reaches the function raises the error.
  bool describe(std::span<const NullableDatum> arguments, ScanRequest& request);

  /// Gives a search of the same request another query.
  void set_query(Datum query, const ScanRequest& request, Search& search);

  /// The greatest bound of a row that passes the threshold, against this query.
  float limit_for(double threshold, Datum query) const;

  Rank rank_of(const ParamExecData& distance) const;
  /// The earliest that a row with this bound can rank.
  Rank lowest_rank(float bound);

 private:
  std::optional<EvalueFloor> floor_for(Datum query) const;

  const SearchPlan& plan_;
  RowDecoder decoder_;
  std::span<const NullableDatum> arguments_;
  std::optional<EvalueFloor> floor_;
  std::pair<float, double> last_floor_;  // a bound and its E-value, since many rows share a score
};

}  // namespace akin::pg
