// The lower bound on a row's distance, from the integer product of its codes and the query's.
//
// Every back end compiles these functions, without contraction into fused multiply-adds, and so
// gets the same bits. src/core/dense/query.cpp derives the query's terms, rounding slack included.
#pragma once

#include <cstring>

#include "kernels/metric.h"

/// Marks a function that the build also copies into GLSL, by cmake/modules/glsl_types.cmake. It may
/// use only what both languages have, and besides that const references, static_cast, Metric:: and
/// fabsf. A root or quotient whose bits matter goes through the two functions below.
#define AKIN_FORMULA AKIN_PORTABLE

namespace akin::kernels {

AKIN_PORTABLE float rounded_root(float square) {
  return sqrtf(square);
}

AKIN_PORTABLE float rounded_quotient(float dividend, float divisor) {
  return dividend / divisor;
}

/// Relative slack that outweighs the roundings in any one bound.
inline constexpr float kRoundingSlack = 2e-6F;
/// Norms outside this range can underflow or overflow float32 when they are squared.
inline constexpr float kMinCoveredNorm = 1e-12F;
inline constexpr float kMaxCoveredNorm = 1e15F;

/// What a bound needs to know of a query, relative to one centre.
struct QueryTerms {
  Metric metric = Metric::kL2;
  int32_t code_sum = 0;  ///< for instructions that take one side unsigned
  float scale = 0;
  float code_norm = 0;
  float error = 0;
  float norm = 0;
  float shrink = 0;  ///< L2: a factor just under one
  // Products: q.x is at most offset + the codes' product + these weights times the row's terms.
  float offset = 0;
  float per_along = 0;
  float per_error = 0;
  float per_code_norm = 0;
  float per_norm = 0;
  float zero_row_bound = 0;  ///< cosine: the bound for a zero row
};

/// The product of the query's and the row's offsets, as their codes give it.
AKIN_FORMULA float scaled_product(const QueryTerms& query, const RowTerms& row,
                                  int32_t code_product) {
  return static_cast<float>(code_product) * query.scale * row.scale;
}

/// At most the square of the codes' distance. With the triangle inequality it gives a bound that is
/// tight just where it matters, for rows near the query.
AKIN_FORMULA float least_square(const QueryTerms& query, const RowTerms& row,
                                int32_t code_product) {
  const float squares = query.code_norm * query.code_norm + row.code_norm * row.code_norm;
  return squares * (1 - kRoundingSlack) - 2 * scaled_product(query, row, code_product);
}

/// At least the product of the query and the row.
AKIN_FORMULA float greatest_product(const QueryTerms& query, const RowTerms& row,
                                    int32_t code_product) {
  return query.offset + query.per_along * row.along + scaled_product(query, row, code_product) +
         query.per_error * row.error + query.per_code_norm * row.code_norm +
         query.per_norm * row.norm;
}

/// Turns an upper bound on a similarity into a lower bound on its negative. A NaN bounds nothing.
AKIN_FORMULA float negated(float highest) {
  return highest < INFINITY ? -highest : -INFINITY;
}

// In the next two, `metric` is the query's. A loop over rows passes it as a constant.

AKIN_FORMULA float bound(Metric metric, const QueryTerms& query, const RowTerms& row,
                         int32_t code_product) {
  switch (metric) {
    case Metric::kL2: {
      const float square = least_square(query, row, code_product);
      const float lowest =
          rounded_root(square > 0 ? square : 0) * query.shrink - (query.error + row.error);
      return lowest > 0 ? lowest : 0;
    }
    case Metric::kDot:
      return negated(greatest_product(query, row, code_product));
    case Metric::kCosine: {
      float highest =
          rounded_quotient(greatest_product(query, row, code_product), query.norm * row.norm);
      highest = row.norm >= kMinCoveredNorm ? highest : INFINITY;
      return negated(row.norm == 0 ? -query.zero_row_bound : highest);
    }
    case Metric::kL1:
      break;
  }
  return -INFINITY;
}

/// At most zero, or NaN, for every row whose bound is within `limit`, and for few others. It spares
/// most rows the root or the division.
AKIN_FORMULA float excess(Metric metric, const QueryTerms& query, const RowTerms& row,
                          int32_t code_product, float limit) {
  switch (metric) {
    case Metric::kL2: {
      const float reach = (limit + query.error + row.error) * ((1 + kRoundingSlack) / query.shrink);
      return least_square(query, row, code_product) - reach * reach;
    }
    case Metric::kDot:
      return -limit - greatest_product(query, row, code_product);
    case Metric::kCosine: {
      const float least = (-limit - kRoundingSlack * fabsf(limit) - kMinCoveredNorm) * query.norm;
      const float product = greatest_product(query, row, code_product);
      return row.norm >= kMinCoveredNorm ? least * row.norm - product : 0;
    }
    case Metric::kL1:
      break;
  }
  return 0;
}

/// Terms whose bound holds if at most `share` of the row's error lies along the query. The rest is
/// then at right angles to it, and adds its square to the codes' distance.
AKIN_PORTABLE RowTerms with_error_share(Metric metric, RowTerms row, float share) {
  if (metric == Metric::kL2) {
    const float square =
        row.code_norm * row.code_norm - (1 - share * share) * row.error * row.error;
    row.code_norm = rounded_root(square > 0 ? square : 0);
  }
  row.error *= share;
  return row;
}

AKIN_PORTABLE float bound(const QueryTerms& query, const RowTerms& row, int32_t code_product) {
  return bound(query.metric, query, row, code_product);
}

}  // namespace akin::kernels
