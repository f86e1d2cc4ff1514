// Distances and norms of vec.

#include "src/pg/types/vec.h"

namespace akin::pg {
namespace {

double measure(FunctionCallInfo fcinfo, double (*function)(Floats, Floats)) {
  const VecArgument a(fcinfo, 0);
  const VecArgument b(fcinfo, 1);
  return function(a.values(), b.values());
}

double measure(FunctionCallInfo fcinfo, Metric metric) {
  return distance(metric, VecArgument(fcinfo, 0).values(), VecArgument(fcinfo, 1).values());
}

}  // namespace

AKIN_FUNCTION(vec_l2_distance) {
  PG_RETURN_FLOAT8(measure(fcinfo, l2_distance));
}

AKIN_FUNCTION(vec_l1_distance) {
  PG_RETURN_FLOAT8(measure(fcinfo, l1_distance));
}

AKIN_FUNCTION(vec_inner_product) {
  PG_RETURN_FLOAT8(measure(fcinfo, inner_product));
}

AKIN_FUNCTION(vec_negative_inner_product) {
  PG_RETURN_FLOAT8(measure(fcinfo, Metric::kDot));
}

/// A zero vector gets 0, as in scikit-learn. NaN would pass every threshold, and sort first.
AKIN_FUNCTION(vec_cosine_similarity) {
  const double cosine = measure(fcinfo, cosine_similarity);
  PG_RETURN_FLOAT8(std::isnan(cosine) ? 0 : cosine);
}

AKIN_FUNCTION(vec_cosine_distance) {
  PG_RETURN_FLOAT8(measure(fcinfo, Metric::kCosine));
}

AKIN_FUNCTION(vec_l2_norm) {
  PG_RETURN_FLOAT8(l2_norm(VecArgument(fcinfo, 0).values()));
}

}  // namespace akin::pg
