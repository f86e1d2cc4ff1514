// The jsonb options of k-means.

#include "src/pg/clustering/arguments.h"

extern "C" {
#include <utils/builtins.h>
#include <utils/jsonb.h>
}

namespace akin::pg {
namespace {

[[noreturn]] void refuse(const char* option, const char* expected) {
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("the option \"%s\" must be %s", option, expected));
}

double number_of(const JsonbValue& value, const char* option) {
  if (value.type != jbvNumeric) refuse(option, "a number");
  return DatumGetFloat8(
      DirectFunctionCall1(numeric_float8_no_overflow, NumericGetDatum(value.val.numeric)));
}

int64 integer_of(const JsonbValue& value, const char* option) {
  const double number = number_of(value, option);
  if (number != std::trunc(number)) refuse(option, "a whole number");
  return DatumGetInt64(DirectFunctionCall1(numeric_int8, NumericGetDatum(value.val.numeric)));
}

/// Calls visit(element) for each element of an array in "init".
template <class Visit>
void for_each_element(const JsonbValue& array, Visit visit) {
  if (array.type != jbvBinary || !JsonContainerIsArray(array.val.binary.data))
    refuse("init", "an array of vectors");
  JsonbIterator* each = JsonbIteratorInit(array.val.binary.data);
  JsonbValue element;
  while (const JsonbIteratorToken token = JsonbIteratorNext(&each, &element, true)) {
    CHECK_FOR_INTERRUPTS();
    if (token == WJB_ELEM) visit(element);
  }
}

/// A centroid is an array of numbers, or a vector's text, which is what to_jsonb makes of one.
void read_init(const JsonbValue& init, ClusterJob& job) {
  auto* parsed = static_cast<float*>(palloc(kMaxDims * sizeof(float)));
  for_each_element(init, [&](const JsonbValue& centroid) {
    size_t dims = 0;
    if (centroid.type == jbvString) {
      dims = parse_vector({centroid.val.string.val, static_cast<size_t>(centroid.val.string.len)},
                          parsed);
    } else {
      for_each_element(centroid, [&](const JsonbValue& number) {
        if (number.type != jbvNumeric) refuse("init", "an array of vectors");
        check_dims(++dims);
        char* digits =
            DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(number.val.numeric)));
        parsed[dims - 1] = parse_element(digits);
        pfree(digits);
      });
    }
    check_dims(dims);
    if (job.settings.dims == 0) job.settings.dims = dims;
    check_same_dims(job.settings.dims, dims);
    job.centroids.insert(job.centroids.end(), parsed, parsed + dims);
  });
  if (job.centroids.empty()) refuse("init", "an array of k vectors");
}

void read_option(const char* key, const JsonbValue& value, ClusterJob& job) {
  const std::string_view name = key;
  if (name == "metric") {
    if (value.type != jbvString) refuse(key, "\"l2\" or \"cosine\"");
    job.settings.metric = metric_of(
        {PointerGetDatum(cstring_to_text_with_len(value.val.string.val, value.val.string.len)),
         false});
  } else if (name == "max_iterations") {
    job.settings.max_iterations = std::clamp<int64>(integer_of(value, key), 0, UINT32_MAX);
  } else if (name == "tolerance") {
    job.settings.tolerance = number_of(value, key);
  } else if (name == "seed") {
    job.settings.seed = integer_of(value, key);
  } else if (name == "init") {
    read_init(value, job);
  } else {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("unknown k-means option \"%s\"", key),
            errhint("The options are metric, max_iterations, tolerance, seed and init."));
  }
}

}  // namespace

void read_kmeans_arguments(NullableDatum k, NullableDatum options, ClusterJob& job) {
  job.settings.k = count_of(k, "k");
  if (!options.isnull) {
    Jsonb* object = DatumGetJsonbP(options.value);
    if (!JB_ROOT_IS_OBJECT(object)) {
      ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
              errmsg("the k-means options must be a JSON object"));
    }
    JsonbIterator* each = JsonbIteratorInit(&object->root);
    JsonbValue value;
    const char* key = "";
    while (const JsonbIteratorToken token = JsonbIteratorNext(&each, &value, true)) {
      if (token == WJB_KEY) key = pnstrdup(value.val.string.val, value.val.string.len);
      if (token == WJB_VALUE) read_option(key, value, job);
    }
  }
  job.validate();
}

}  // namespace akin::pg
