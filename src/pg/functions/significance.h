// sw_evalue for the executor, which has its arguments but makes no call.
//
// `arguments` are the evaluated ones after the two sequences: database_length, and then the
// scoring. Both functions throw for an argument that sw_evalue refuses, and both invalidate what
// scheme_of() last returned.
#pragma once

#include "src/core/sequence/pair_evalue.h"
#include "src/pg/server.h"

namespace akin::pg {

/// The value of sw_evalue, or nothing for NULL. No argument may be NULL. A caller that knows the
/// pair's sw_score saves an alignment by passing it.
std::optional<double> sw_evalue_of(Alphabet alphabet, std::string_view query,
                                   std::string_view target,
                                   std::span<const NullableDatum> arguments,
                                   std::optional<int> raw_score = std::nullopt);

/// Nothing if sw_evalue is NULL for every pair: an argument is NULL, or the scoring has no
/// published parameters.
std::optional<EvalueFloor> evalue_floor_of(Alphabet alphabet, std::string_view fixed,
                                           bool fixed_is_query,
                                           std::span<const NullableDatum> arguments);

}  // namespace akin::pg
