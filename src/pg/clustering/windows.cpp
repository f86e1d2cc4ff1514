// kmeans_label and dbscan. Each clusters its whole partition when it is asked for the first row.

#include "src/pg/boundary.h"
#include "src/pg/clustering/fixed_argument.h"
#include "src/pg/clustering/group.h"

extern "C" {
#include <utils/memutils.h>
#include <windowapi.h>
}

namespace akin::pg {
namespace {

/// The arguments after the vector.
struct Parameter {
  const char* name;
  bool by_value;
};

constexpr size_t kMaxParameters = 3;
using Configure = void (*)(const NullableDatum* arguments, ClusterJob& job);

NullableDatum argument_of(WindowObject window, int position, int64 row) {
  NullableDatum argument = {};
  argument.value = WinGetFuncArgInPartition(window, position, static_cast<int>(row),
                                            WINDOW_SEEK_HEAD, false, &argument.isnull, nullptr);
  return argument;
}

/// Labels count from 1, and 0 stands for NULL.
void label_partition(FunctionCallInfo fcinfo, std::span<const Parameter> parameters,
                     Configure configure, std::span<uint32> labels) {
  WindowObject window = PG_WINDOW_OBJECT();
  MemoryContext partition = CurrentMemoryContext;
  auto& decoder = *make_owned<RowDecoder>(vector_type_of(get_fn_expr_argtype(fcinfo->flinfo, 0)));
  auto& detoaster = *make_owned<Detoaster>(Detoaster::kTableOrder);
  auto& group = *make_owned<Group>();
  NullableDatum arguments[kMaxParameters];
  FixedArgument fixed[kMaxParameters];
  for (size_t i = 0; i < parameters.size(); ++i) {
    arguments[i].value =
        WinGetFuncArgCurrent(window, static_cast<int>(i + 1), &arguments[i].isnull);
  }
  configure(arguments, group.job);

  const List* expressions = reinterpret_cast<WindowFunc*>(fcinfo->flinfo->fn_expr)->args;
  MemoryContext of_row = AllocSetContextCreate(partition, "akin row", ALLOCSET_DEFAULT_SIZES);
  for (int64 row = 0; row < std::ssize(labels); ++row) {
    MemoryContextReset(of_row);
    MemoryContextSwitchTo(of_row);
    const NullableDatum vector = argument_of(window, 0, row);
    labels[row] = group.add(decoder.read(vector.value, vector.isnull, &detoaster)) ? 1 : 0;
    for (int i = 0; i < std::ssize(parameters); ++i) {
      if (is_constant_in_scan(static_cast<Node*>(list_nth(expressions, i + 1)))) continue;
      fixed[i].check(argument_of(window, i + 1, row), parameters[i].by_value, parameters[i].name,
                     partition);
    }
  }
  MemoryContextSwitchTo(partition);
  detoaster.close();
  if (group.size() == 0) return;

  auto& result = *make_owned<Clustering>();
  group.run(result);
  auto next = result.labels.begin();
  for (uint32& label : labels) label = label == 0 ? 0 : *next++ + 1;  // noise wraps to zero
}

Datum label_of_row(FunctionCallInfo fcinfo, std::span<const Parameter> parameters,
                   Configure configure) {
  WindowObject window = PG_WINDOW_OBJECT();
  const size_t rows = WinGetPartitionRowCount(window);
  if (rows >= MaxAllocSize / sizeof(uint32)) {
    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("cannot label more than %zu rows in one partition",
                   MaxAllocSize / sizeof(uint32) - 1));
  }
  // The labels, and a flag for having them.
  auto* labels =
      static_cast<uint32*>(WinGetPartitionLocalMemory(window, (rows + 1) * sizeof(uint32)));
  if (labels[rows] == 0) {
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "akin partition", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    label_partition(fcinfo, parameters, configure, {labels, rows});
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
    labels[rows] = 1;
  }
  const uint32 label = labels[WinGetCurrentPosition(window)];
  fcinfo->isnull = label == 0;
  return Int32GetDatum(static_cast<int32>(label));
}

}  // namespace

AKIN_FUNCTION(kmeans_label) {
  constexpr Parameter kParameters[] = {{"k", true}, {"the options", false}};
  return label_of_row(fcinfo, kParameters, [](const NullableDatum* arguments, ClusterJob& job) {
    job.settings.method = Method::kKMeansLabels;
    read_kmeans_arguments(arguments[0], arguments[1], job);
  });
}

AKIN_FUNCTION(dbscan) {
  constexpr Parameter kParameters[] = {{"eps", true}, {"min_points", true}, {"the metric", false}};
  return label_of_row(fcinfo, kParameters, [](const NullableDatum* arguments, ClusterJob& job) {
    job.settings = {.method = Method::kDbscan,
                    .metric = metric_of(arguments[2]),
                    .min_points = count_of(arguments[1], "min_points"),
                    .eps = DatumGetFloat8(required(arguments[0], "eps"))};
    job.validate();
  });
}

}  // namespace akin::pg
