// Recognising Akin's and pgvector's types and functions.
//
// They are known by the C symbols behind them, which only a superuser can attach. Names, schemas
// and the order of installation then don't matter, and Akin needs no dependency on pgvector.
#pragma once

#include "src/core/dense/query.h"
#include "src/core/sequence/sequence.h"
#include "src/pg/server.h"

namespace akin::pg {

enum class ColumnType : uint8 { kVec, kVector, kHalfvec, kNucleotide, kProtein };

/// Nothing for a vector.
inline std::optional<Alphabet> alphabet_of(ColumnType type) {
  if (type < ColumnType::kNucleotide) return std::nullopt;
  return type == ColumnType::kProtein ? Alphabet::kProtein : Alphabet::kNucleotide;
}

/// Looks through domains.
std::optional<ColumnType> column_type_of(Oid type);

/// A function whose value is `sign * metric + offset`, in the terms of kernels::Metric. For
/// sequences the metric is the negated score, and the value an integer; or else it is the E-value,
/// which the score only bounds.
struct DistanceFunction {
  ColumnType type;
  Metric metric;
  double sign;
  double offset;
  bool local = false;
  bool is_evalue = false;
  bool zero_for_zero_vectors = false;  ///< the metric is a cosine of 0 for those, and not NaN

  bool aligns() const { return alphabet_of(type).has_value(); }
  bool is_score() const { return aligns() && !is_evalue; }
};

std::optional<DistanceFunction> distance_function_of(Oid function);

/// Whether it is one of Akin's or pgvector's C functions.
bool is_known_function(Oid function);
/// Whether it is one of theirs that gives a value for every input: a length or a norm.
bool is_total_function(Oid function);

}  // namespace akin::pg
