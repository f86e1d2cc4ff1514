// The kmeans aggregate.

#include "src/pg/clustering/aggregate.h"
#include "src/pg/clustering/fixed_argument.h"
#include "src/pg/clustering/group.h"

namespace akin::pg {
namespace {

struct KMeansState {
  Group group;
  FixedArgument k;
  FixedArgument options;
  AggregateInput* input = nullptr;
  Oid type = InvalidOid;
  MemoryContext context = CurrentMemoryContext;
};

}  // namespace

AKIN_FUNCTION(kmeans_accumulate) {
  const bool has_options = PG_NARGS() > 3;
  const NullableDatum options = has_options ? fcinfo->args[3] : NullableDatum{0, true};
  auto* state = state_of<KMeansState>(fcinfo);
  if (state == nullptr) {
    state = make_state<KMeansState>(fcinfo);
    state->input = &AggregateInput::of(fcinfo);
    state->type = get_fn_expr_argtype(fcinfo->flinfo, 1);
    read_kmeans_arguments(fcinfo->args[2], options, state->group.job);
  }
  state->k.check(fcinfo, 2, true, "k", state->context);
  if (has_options) state->options.check(fcinfo, 3, false, "the options", state->context);
  state->group.add(state->input->read(fcinfo->args[1]));
  PG_RETURN_POINTER(state);
}

AKIN_FUNCTION(kmeans_final) {
  auto* state = state_of<KMeansState>(fcinfo);
  if (state == nullptr || state->group.size() == 0) PG_RETURN_NULL();
  state->input->close();
  auto& result = *make_owned<Clustering>();
  state->group.run(result);
  return make_vectors(result.centroids, state->group.job.settings.dims, state->type);
}

}  // namespace akin::pg
