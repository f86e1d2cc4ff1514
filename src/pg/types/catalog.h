// Recognising Akin's and pgvector's types and functions.
//
// They are known by the C symbols behind them, which only a superuser can attach. Names, schemas
// and the order of installation then don't matter, and Akin needs no dependency on pgvector.
#pragma once

#include "src/core/query.h"
#include "src/pg/server.h"

namespace akin::pg {

enum class VectorType : uint8 { kVec, kVector, kHalfvec };

/// Looks through domains.
std::optional<VectorType> vector_type_of(Oid type);

/// A function whose value is `sign * metric + offset`, in the terms of kernels::Metric.
struct DistanceFunction {
  VectorType type;
  Metric metric;
  double sign;
  double offset;
};

std::optional<DistanceFunction> distance_function_of(Oid function);

}  // namespace akin::pg
