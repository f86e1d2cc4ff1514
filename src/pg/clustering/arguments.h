// The arguments and results of the clustering functions. They take any of the three vector types.
#pragma once

#include "src/core/clustering/job.h"
#include "src/pg/types/row_decoder.h"

namespace akin::pg {

/// Raises an error unless it is a vector type, or a domain over one.
ColumnType vector_type_of(Oid type);

/// Raises an error if it is NULL.
Datum required(NullableDatum value, const char* name);
Metric metric_of(NullableDatum name);
/// For k and its like. A count that is too large for 32 bits is as good as the largest.
uint32 count_of(NullableDatum value, const char* name);

/// Fills in k and a jsonb of options, which may be NULL.
void read_kmeans_arguments(NullableDatum k, NullableDatum options, ClusterJob& job);

/// Makes it a job that finds the nearest of an array's centroids.
void read_centroids(Datum array, Metric metric, ClusterJob& job);

/// Replaces `values` by an array's vectors, and returns their dimensions: zero if there are none.
uint32 read_vectors(Datum array, std::vector<float>& values);
/// Raises an error if the type is a domain, and a vector breaks its constraints.
Datum make_vectors(Floats values, uint32 dims, Oid element_type);

}  // namespace akin::pg
