#include "src/pg/clustering/arguments.h"

#include "src/pg/types/vec.h"

extern "C" {
#include <utils/array.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
}

namespace akin::pg {
namespace {

constexpr std::pair<const char*, Metric> kMetrics[] = {
    {"l2", Metric::kL2}, {"cosine", Metric::kCosine}, {"dot", Metric::kDot}, {"l1", Metric::kL1}};

Datum make_halfvec(Floats values) {
  const size_t bytes = sizeof(VecHeader) + values.size() * sizeof(uint16);
  auto* vec = static_cast<VecHeader*>(palloc0(bytes));
  SET_VARSIZE(vec, bytes);
  vec->dims = values.size();
  std::ranges::transform(values, reinterpret_cast<uint16*>(vec + 1), narrow_to_half);
  return PointerGetDatum(vec);
}

}  // namespace

ColumnType vector_type_of(Oid type) {
  const auto known = OidIsValid(type) ? column_type_of(type) : std::nullopt;
  if (!known || alphabet_of(*known)) {
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("expected vec, vector or halfvec, not %s", format_type_be(type)),
            errhint("Cast the values to vec."));
  }
  return *known;
}

Datum required(NullableDatum value, const char* name) {
  if (value.isnull)
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("%s cannot be NULL", name));
  return value.value;
}

Metric metric_of(NullableDatum name) {
  const char* given = TextDatumGetCString(required(name, "the metric"));
  for (const auto& [known, metric] : kMetrics) {
    if (pg_strcasecmp(given, known) == 0) return metric;
  }
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("unknown metric \"%s\"", given),
          errhint("Use l2 or cosine. dbscan also takes l1, and distance_matrix l1 and dot."));
}

uint32 count_of(NullableDatum value, const char* name) {
  return std::clamp<int64>(DatumGetInt64(required(value, name)), 0, UINT32_MAX);
}

uint32 read_vectors(Datum array, std::vector<float>& values) {
  ArrayType* vectors = DatumGetArrayTypeP(array);
  if (ARR_NDIM(vectors) > 1) {
    ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
            errmsg("an array of vectors must be one-dimensional"));
  }
  auto& decoder = *make_owned<RowDecoder>(vector_type_of(ARR_ELEMTYPE(vectors)));
  values.clear();
  size_t dims = 0;
  NullableDatum element = {};
  for (ArrayIterator each = array_create_iterator(vectors, 0, nullptr);
       array_iterate(each, &element.value, &element.isnull);) {
    CHECK_FOR_INTERRUPTS();
    const Floats vector =
        decoder.read(required(element, "a vector in the array"), false, nullptr).floats();
    if (dims == 0) {
      dims = vector.size();
      values.reserve(std::min<size_t>(ARR_DIMS(vectors)[0] * dims, ARR_SIZE(vectors)));
    }
    check_same_dims(dims, vector.size());
    values.insert(values.end(), vector.begin(), vector.end());
  }
  return dims;
}

void read_centroids(Datum array, Metric metric, ClusterJob& job) {
  const uint32 dims = read_vectors(array, job.centroids);
  job.settings = {Method::kNearest, metric, dims,
                  dims == 0 ? 1 : static_cast<uint32>(job.centroids.size() / dims)};
  job.validate();
}

Datum make_vectors(Floats values, uint32 dims, Oid element_type) {
  const bool halves = vector_type_of(element_type) == ColumnType::kHalfvec;
  const bool is_domain = getBaseType(element_type) != element_type;
  void* constraints = nullptr;
  const size_t count = values.size() / dims;
  auto* elements = static_cast<Datum*>(palloc(count * sizeof(Datum)));
  for (size_t i = 0; i < count; ++i) {
    const Floats vector = values.subspan(i * dims, dims);
    if (halves) {
      elements[i] = make_halfvec(vector);
    } else {
      VecHeader* vec = make_vec(dims);
      std::ranges::copy(vector, values_of(vec).begin());
      elements[i] = PointerGetDatum(vec);
    }
    if (is_domain) domain_check(elements[i], false, element_type, &constraints, nullptr);
  }
  int16 length = 0;
  bool by_value = false;
  char alignment = 0;
  get_typlenbyvalalign(element_type, &length, &by_value, &alignment);
  return PointerGetDatum(construct_array(elements, static_cast<int>(count), element_type, length,
                                         by_value, alignment));
}

}  // namespace akin::pg
