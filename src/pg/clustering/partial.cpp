// kmeans_partial: the sums of one Lloyd step, for a share of the rows.
//
// The result has a row for each cluster: its sums, then its count. A cluster that has no rows shows
// its centroid in place of the sums, so that combining can leave it where it is.

#include "src/core/clustering/exact_sum.h"
#include "src/pg/backend_context.h"
#include "src/pg/clustering/aggregate.h"
#include "src/pg/clustering/fixed_argument.h"
#include "src/pg/clustering/group.h"
#include "src/pg/types/matrix.h"
#include "src/protocol/codec.h"

extern "C" {
#include <catalog/pg_type.h>
#include <utils/builtins.h>
}

namespace akin::pg {
namespace {

/// Rows are labelled in batches, large enough to repay preparing the centroids.
constexpr size_t kSmallestBatchValues = size_t{1} << 18;
constexpr size_t kBatchRowsPerCentroid = 4;

struct PartialState {
  Group batch;
  std::vector<ExactSum> sums;
  Clustering labelled;
  FixedArgument centroids;
  FixedArgument metric;
  AggregateInput* input = nullptr;
  MemoryContext context = CurrentMemoryContext;

  static void fields(auto& self, auto& visit) { visit(self.batch.job, self.sums); }

  void sum_batch() {
    if (batch.size() == 0) return;
    batch.run(labelled);
    add_to_sums(batch.vectors());
    batch.clear();
  }

  void finish() {
    if (input != nullptr) input->close();
    sum_batch();
  }

 private:
  void add_to_sums(Floats vectors) {
    BackendContext here;
    const Points points(here, vectors, batch.job.settings.dims, batch.job.settings.metric);
    std::vector<float> place;
    std::vector<float> buffer;
    for (size_t i = 0; i < points.size(); ++i) {
      here.pause();
      sums[labelled.labels[i]].add(points.place(i, place), 1, buffer);
    }
  }
};

}  // namespace

AKIN_FUNCTION(kmeans_partial_accumulate) {
  const bool has_metric = PG_NARGS() > 3;
  auto* state = state_of<PartialState>(fcinfo);
  if (state == nullptr) {
    state = make_state<PartialState>(fcinfo);
    state->input = &AggregateInput::of(fcinfo);
    read_centroids(required(fcinfo->args[2], "the centroids"),
                   has_metric ? metric_of(fcinfo->args[3]) : Metric::kL2, state->batch.job);
    state->sums.resize(state->batch.job.settings.k);
  }
  state->centroids.check(fcinfo, 2, false, "the centroids", state->context);
  if (has_metric) state->metric.check(fcinfo, 3, false, "the metric", state->context);
  Group& batch = state->batch;
  batch.add(state->input->read(fcinfo->args[1]));
  if (batch.size() * batch.job.settings.dims >=
      std::max(kSmallestBatchValues, kBatchRowsPerCentroid * batch.job.centroids.size())) {
    state->sum_batch();
  }
  PG_RETURN_POINTER(state);
}

AKIN_FUNCTION(kmeans_partial_serialize) {
  auto* state = state_of<PartialState>(fcinfo);
  state->finish();
  auto& writer = *make_owned<protocol::Writer>();
  PartialState::fields(*state, writer);
  auto* bytes = static_cast<bytea*>(palloc(VARHDRSZ + writer.bytes().size()));
  SET_VARSIZE(bytes, VARHDRSZ + writer.bytes().size());
  std::memcpy(VARDATA(bytes), writer.bytes().data(), writer.bytes().size());
  PG_RETURN_BYTEA_P(bytes);
}

AKIN_FUNCTION(kmeans_partial_deserialize) {
  const bytea* bytes = PG_GETARG_BYTEA_PP(0);
  auto* state = make_owned<PartialState>();
  protocol::Reader reader(
      {reinterpret_cast<const std::byte*>(VARDATA_ANY(bytes)), VARSIZE_ANY_EXHDR(bytes)});
  PartialState::fields(*state, reader);
  PG_RETURN_POINTER(state);
}

AKIN_FUNCTION(kmeans_partial_combine) {
  auto* state = state_of<PartialState>(fcinfo);
  if (auto* other = state_of<PartialState>(fcinfo, 1)) {
    if (state == nullptr) {
      state = make_state<PartialState>(fcinfo);
      state->batch.job = other->batch.job;
      state->sums.resize(other->sums.size());
    }
    if (state->batch.job.centroids != other->batch.job.centroids ||
        state->sums.size() != other->sums.size()) {
      refuse_varying_argument("the centroids");
    }
    if (state->batch.job.settings.metric != other->batch.job.settings.metric)
      refuse_varying_argument("the metric");
    for (size_t i = 0; i < state->sums.size(); ++i) {
      CHECK_FOR_INTERRUPTS();
      state->sums[i].add(other->sums[i]);
    }
  }
  fcinfo->isnull = state == nullptr;
  PG_RETURN_POINTER(state);
}

AKIN_FUNCTION(kmeans_partial_final) {
  auto* state = state_of<PartialState>(fcinfo);
  state->finish();
  const ClusterJob& job = state->batch.job;
  const uint32 dims = job.settings.dims;
  ArrayType* result = make_matrix(state->sums.size(), dims + 1, FLOAT8OID, sizeof(double));
  auto* row = reinterpret_cast<double*>(ARR_DATA_PTR(result));
  for (size_t label = 0; label < state->sums.size(); ++label, row += dims + 1) {
    CHECK_FOR_INTERRUPTS();
    state->sums[label].total({row, dims});
    row[dims] = static_cast<double>(state->sums[label].count);
    if (row[dims] == 0) std::copy_n(&job.centroids[label * dims], dims, row);
  }
  PG_RETURN_ARRAYTYPE_P(result);
}

}  // namespace akin::pg
