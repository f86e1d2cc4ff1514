// nearest_centroid, which keeps its centroids prepared for as long as they stay the same.

#include "src/core/clustering/codebook.h"
#include "src/pg/backend_context.h"
#include "src/pg/clustering/arguments.h"

namespace akin::pg {
namespace {

class Classifier {
 public:
  explicit Classifier(ColumnType type) : decoder_(type) {}

  /// `constant` spares comparing the array with the last one.
  void prepare(Datum centroids, Metric metric, bool constant) {
    auto* stored = reinterpret_cast<varlena*>(DatumGetPointer(centroids));
    // A pointer to a TOASTed value names it for good; one to memory does not.
    if (VARATT_IS_EXTERNAL(stored) && !VARATT_IS_EXTERNAL_ONDISK(stored))
      stored = pg_detoast_datum(stored);
    const std::string_view bytes(reinterpret_cast<char*>(stored), VARSIZE_ANY(stored));
    if (book_ && metric == job_.settings.metric && (constant || bytes == array_)) return;
    book_.reset();
    read_centroids(PointerGetDatum(stored), metric, job_);
    array_ = bytes;
    book_.emplace(place_, std::move(job_.centroids), job_.settings.dims, metric);
  }

  /// Nothing for a zero vector under the cosine.
  std::optional<uint32> nearest(Datum value) {
    const Floats vector = decoder_.read(value, false, nullptr).floats();
    check_same_dims(vector.size(), job_.settings.dims);
    if (job_.settings.metric == Metric::kCosine && l2_norm(vector) == 0) return std::nullopt;
    return book_->label(Points(place_, vector, vector.size(), job_.settings.metric)).front();
  }

 private:
  RowDecoder decoder_;
  BackendContext place_;
  ClusterJob job_;
  std::string array_;
  std::optional<Codebook> book_;
};

}  // namespace

AKIN_FUNCTION(nearest_centroid) {
  FmgrInfo* function = fcinfo->flinfo;
  if (function->fn_extra == nullptr) {
    const ColumnType type = vector_type_of(get_fn_expr_argtype(function, 0));
    MemoryContext caller = MemoryContextSwitchTo(function->fn_mcxt);
    function->fn_extra = make_owned<Classifier>(type);
    MemoryContextSwitchTo(caller);
  }
  auto& classifier = *static_cast<Classifier*>(function->fn_extra);
  classifier.prepare(PG_GETARG_DATUM(1), metric_of(fcinfo->args[2]),
                     IsA(function->fn_expr, FuncExpr) &&
                         IsA(lsecond(reinterpret_cast<FuncExpr*>(function->fn_expr)->args), Const));
  const std::optional<uint32> label = classifier.nearest(PG_GETARG_DATUM(0));
  if (!label) PG_RETURN_NULL();
  PG_RETURN_INT32(static_cast<int32>(*label + 1));
}

}  // namespace akin::pg
