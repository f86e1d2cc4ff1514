// A query vector, and the lower bounds that are derived from it.
//
// A bound is never above the value that the SQL function computes, in the terms of kernels::Metric.
// A zero vector has no cosine, so the query says what its bound is to be.
#pragma once

#include "src/core/dense/vector.h"

namespace akin {

class Projection;

struct QueryOptions {
  Metric metric = Metric::kL2;
  bool float32_sums = false;  ///< the function is pgvector's, and rounds more
  /// Under cosine, the bound for a zero row. It is an infinity where the function gives NaN, by
  /// where that sorts.
  float zero_row_bound = INFINITY;
};

class Query {
 public:
  /// `values` must outlive the query.
  Query(Floats values, QueryOptions options);

  Floats values() const { return values_; }
  const QueryOptions& options() const { return options_; }

  double norm() const { return norm_; }
  /// How far the function's result may stray, relative to its natural scale.
  double slack() const { return slack_; }
  /// If not, no bound rules any row out.
  bool covered() const;

  /// Quantises the query for rows around `centre`. Writes as many codes as there are dimensions.
  kernels::QueryTerms prepare(Floats centre, int8_t* codes) const;
  /// The same for the rows' coarse forms, with as many codes as those have.
  kernels::QueryTerms prepare(const Projection& projection, int8_t* codes) const;

  /// The bound for a row that is at hand in full, with the query's dimensions.
  float bound_of(Floats row) const;

 private:
  kernels::QueryTerms prepare(Floats centre, const Projection* projection, int8_t* codes) const;

  Floats values_;
  QueryOptions options_;
  double norm_;
  double slack_;
};

}  // namespace akin
