// The lower bound on a row's distance, from the integer product of its codes and the query's.
//
// Every back end compiles these functions, without contraction into fused multiply-adds, and so
// gets the same bits. src/core/dense/query.cpp derives the query's terms, rounding slack included.
#pragma once

#include <cmath>
#include <cstring>

#include "kernels/codes.h"

namespace akin::kernels {

/// Smaller is nearer under each: the distance, the negated product, the negated similarity. The
/// taxicab distance has no bound.
enum class Metric : uint32_t { kL2, kDot, kCosine, kL1 };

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

/// What a bound is before its root or its division: the square of the codes' distance, or the
/// greatest product.
template <Metric kMetric>
AKIN_PORTABLE float raw_bound(const QueryTerms& query, const RowTerms& row, int32_t code_product) {
  const float product = static_cast<float>(code_product) * query.scale * row.scale;
  if constexpr (kMetric == Metric::kL2) {
    // The triangle inequality: tight just where it matters, for rows near the query.
    const float squares = query.code_norm * query.code_norm + row.code_norm * row.code_norm;
    return squares * (1 - kRoundingSlack) - 2 * product;
  } else {
    return query.offset + query.per_along * row.along + product + query.per_error * row.error +
           query.per_code_norm * row.code_norm + query.per_norm * row.norm;
  }
}

/// At most zero, or NaN, for every row whose bound is within `limit`, and for few others. It spares
/// most rows the root or the division.
template <Metric kMetric>
AKIN_PORTABLE float excess(const QueryTerms& query, const RowTerms& row, int32_t code_product,
                           float limit) {
  const float raw = raw_bound<kMetric>(query, row, code_product);
  if constexpr (kMetric == Metric::kL2) {
    const float reach = (limit + query.error + row.error) * ((1 + kRoundingSlack) / query.shrink);
    return raw - reach * reach;
  } else if constexpr (kMetric == Metric::kCosine) {
    const float least = (-limit - kRoundingSlack * fabsf(limit) - kMinCoveredNorm) * query.norm;
    return row.norm >= kMinCoveredNorm ? least * row.norm - raw : 0;
  } else {
    return -limit - raw;
  }
}

template <Metric kMetric>
AKIN_PORTABLE float bound(const QueryTerms& query, const RowTerms& row, int32_t code_product) {
  const float raw = raw_bound<kMetric>(query, row, code_product);
  if constexpr (kMetric == Metric::kL2) {
    const float lowest = sqrtf(raw > 0 ? raw : 0) * query.shrink - (query.error + row.error);
    return lowest > 0 ? lowest : 0;
  } else {
    float highest = raw;
    if constexpr (kMetric == Metric::kCosine) {
      highest = highest / (query.norm * row.norm);
      highest = row.norm >= kMinCoveredNorm ? highest : INFINITY;
      highest = row.norm == 0 ? -query.zero_row_bound : highest;
    }
    return highest < INFINITY ? -highest : -INFINITY;  // a NaN bounds nothing
  }
}

AKIN_PORTABLE float bound(const QueryTerms& query, const RowTerms& row, int32_t code_product) {
  switch (query.metric) {
    case Metric::kL2:
      return bound<Metric::kL2>(query, row, code_product);
    case Metric::kDot:
      return bound<Metric::kDot>(query, row, code_product);
    default:
      return bound<Metric::kCosine>(query, row, code_product);
  }
}

}  // namespace akin::kernels
