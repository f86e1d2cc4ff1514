// kmeans_combine: the centroids that follow from the results of kmeans_partial.

#include "src/core/clustering/kmeans.h"
#include "src/pg/clustering/aggregate.h"
#include "src/pg/clustering/arguments.h"

extern "C" {
#include <utils/array.h>
#include <utils/lsyscache.h>
}

namespace akin::pg {
namespace {

struct CombineState {
  size_t width = 0;  ///< the dimensions and the count
  /// Wider than the partial sums, so that their order does not show in a float32.
  std::vector<long double> cells;
};

[[noreturn]] void refuse(const char* detail) {
  ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
          errmsg("kmeans_combine takes results of kmeans_partial"), errdetail("%s", detail));
}

}  // namespace

AKIN_FUNCTION(kmeans_combine_accumulate) {
  auto* state = state_of<CombineState>(fcinfo);
  if (state == nullptr) state = make_state<CombineState>(fcinfo);
  if (PG_ARGISNULL(1)) PG_RETURN_POINTER(state);

  ArrayType* partial = PG_GETARG_ARRAYTYPE_P(1);
  if (ARR_NDIM(partial) != 2 || ARR_DIMS(partial)[1] < 2 || array_contains_nulls(partial)) {
    refuse("Expected a row of sums and a count for each cluster.");
  }
  const size_t width = ARR_DIMS(partial)[1];
  const std::span cells(reinterpret_cast<const double*>(ARR_DATA_PTR(partial)),
                        ARR_DIMS(partial)[0] * width);
  if (state->width == 0) {
    check_dims(width - 1);
    check_centroid_limits(ARR_DIMS(partial)[0], width - 1);
    state->width = width;
    state->cells.resize(cells.size());
  }
  if (width != state->width || cells.size() != state->cells.size())
    refuse("They differ in their clusters or dimensions.");

  for (size_t first = 0; first < cells.size(); first += width) {
    const std::span row = cells.subspan(first, width);
    const std::span sums = std::span(state->cells).subspan(first, width);
    if (row.back() < 0 ||
        !std::ranges::all_of(row, [](double cell) { return std::isfinite(cell); })) {
      refuse("Sums must be finite, and counts cannot be negative.");
    }
    if (sums.back() == 0) {
      std::ranges::copy(row, sums.begin());
    } else if (row.back() > 0) {
      std::ranges::transform(sums, row, sums.begin(), std::plus());
    }
  }
  PG_RETURN_POINTER(state);
}

AKIN_FUNCTION(kmeans_combine_final) {
  const auto* state = state_of<CombineState>(fcinfo);
  if (state->width == 0) PG_RETURN_NULL();
  auto& centroids = *make_owned<std::vector<float>>();
  for (auto row = state->cells.begin(); row != state->cells.end();
       row += static_cast<ptrdiff_t>(state->width)) {
    const auto count = row + static_cast<ptrdiff_t>(state->width - 1);
    std::transform(row, count, std::back_inserter(centroids), [&](long double sum) {
      return static_cast<float>(static_cast<double>(sum) /
                                static_cast<double>(*count > 0 ? *count : 1));
    });
  }
  check_finite(centroids);
  return make_vectors(centroids, state->width - 1,
                      get_element_type(get_func_rettype(fcinfo->flinfo->fn_oid)));
}

}  // namespace akin::pg
