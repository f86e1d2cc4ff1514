// bit_score and evalue.

#include "src/core/significance.h"

#include "src/core/error.h"
#include "src/pg/types/sequence.h"

namespace akin::pg {
namespace {

/// Reads the alphabet and the scoring after it. Their defaults stand for the alphabet's own.
SchemeOptions scoring_from(FunctionCallInfo fcinfo, int first) {
  const std::string_view name = text_of(PG_GETARG_DATUM(first));
  const bool protein = equal_ignoring_case(name, "aa");
  if (!protein && !equal_ignoring_case(name, "nt")) {
    throw Error(Error::kBadParameter, "alphabet must be 'aa' or 'nt'");
  }
  SchemeOptions scoring(protein ? Alphabet::kProtein : Alphabet::kNucleotide, true);
  const std::string_view matrix = text_of(PG_GETARG_DATUM(first + 1));
  if (matrix != "default") scoring.matrix = matrix;
  scoring.match = PG_GETARG_INT32(first + 2);
  scoring.mismatch = PG_GETARG_INT32(first + 3);
  if (PG_GETARG_INT32(first + 4) != -1) scoring.gap_open = PG_GETARG_INT32(first + 4);
  if (PG_GETARG_INT32(first + 5) != -1) scoring.gap_extend = PG_GETARG_INT32(first + 5);
  return scoring;
}

Datum result(FunctionCallInfo fcinfo, const SchemeOptions& scoring, std::optional<double> value) {
  if (value) PG_RETURN_FLOAT8(*value);
  static_cast<void>(Scheme(scoring));  // a misspelt matrix is an error, not merely unpublished
  PG_RETURN_NULL();
}

}  // namespace

AKIN_FUNCTION(bit_score) {
  const SchemeOptions scoring = scoring_from(fcinfo, 1);
  return result(fcinfo, scoring, bit_score(scoring, PG_GETARG_INT32(0)));
}

AKIN_FUNCTION(evalue) {
  const auto length = [fcinfo](int position) {
    if (PG_GETARG_INT64(position) < 0)
      throw Error(Error::kBadParameter, "a length cannot be negative");
    return static_cast<double>(PG_GETARG_INT64(position));
  };
  const SchemeOptions scoring = scoring_from(fcinfo, 3);
  return result(fcinfo, scoring,
                evalue(scoring, PG_GETARG_INT32(0), length(1), length(2), length(9)));
}

}  // namespace akin::pg
