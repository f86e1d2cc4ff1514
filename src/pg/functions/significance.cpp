// bit_score, evalue and sw_evalue.

#include "src/pg/functions/significance.h"

#include <cmath>

#include "src/core/error.h"
#include "src/pg/functions/scheme_arguments.h"
#include "src/pg/offload/tile_sweeper.h"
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

/// Returns what `compute` makes of the scoring's statistics, or NULL if it has none.
template <class Compute>
Datum with_statistics(FunctionCallInfo fcinfo, const SchemeOptions& scoring, Compute compute) {
  if (const auto statistics = KarlinAltschul::of(scoring)) PG_RETURN_FLOAT8(compute(*statistics));
  static_cast<void>(Scheme(scoring));  // a misspelt matrix is an error, not merely unpublished
  PG_RETURN_NULL();
}

double checked_length(double length) {
  if (length < 0) throw Error(Error::kBadParameter, "a length cannot be negative");
  // No count of residues comes near this, and below it no search space overflows.
  constexpr double kLongest = 1e100;
  if (std::isnan(length) || length > kLongest) {
    throw Error(Error::kBadParameter, "a length must be a number no greater than 1e100");
  }
  return length;
}

/// `read` turns a length's datum into a number.
template <class Read>
Datum evalue(FunctionCallInfo fcinfo, Read read) {
  const auto length = [&](int position) {
    return checked_length(static_cast<double>(read(PG_GETARG_DATUM(position))));
  };
  const double query_length = length(1);
  const double database_length = length(2);
  const double target_length = length(9);
  return with_statistics(fcinfo, scoring_from(fcinfo, 3), [&](const KarlinAltschul& statistics) {
    return statistics.evalue(PG_GETARG_INT32(0), query_length, database_length, target_length);
  });
}

/// What sw_evalue's arguments after the two sequences say.
struct EvalueArguments {
  EvalueArguments(Alphabet alphabet, std::span<const NullableDatum> arguments)
      : database_length(checked_length(DatumGetFloat8(arguments[0].value))),
        scheme(scheme_of(alphabet, true, arguments.subspan(1))),
        statistics(KarlinAltschul::of(options_of(alphabet, true, arguments.subspan(1)))) {}

  double database_length;
  const Scheme& scheme;
  std::optional<KarlinAltschul> statistics;
};

Datum sw_evalue(FunctionCallInfo fcinfo, Alphabet alphabet) {
  const std::string_view query = text_of(PG_GETARG_DATUM(0));
  const std::string_view target = text_of(PG_GETARG_DATUM(1));
  const std::optional<double> value =
      sw_evalue_of(alphabet, query, target, std::span(fcinfo->args, PG_NARGS()).subspan(2));
  if (!value) PG_RETURN_NULL();
  PG_RETURN_FLOAT8(*value);
}

}  // namespace

std::optional<double> sw_evalue_of(Alphabet alphabet, std::string_view query,
                                   std::string_view target,
                                   std::span<const NullableDatum> arguments,
                                   std::optional<int> raw_score) {
  const EvalueArguments given(alphabet, arguments);
  if (!given.statistics) return std::nullopt;
  if (!raw_score) raw_score = alignment_score(given.scheme, query, target, sweep_tile);
  return pair_evalue(given.scheme, *given.statistics, query, target, *raw_score,
                     given.database_length, sweep_tile, check_for_interrupts);
}

std::optional<EvalueFloor> evalue_floor_of(Alphabet alphabet, std::string_view fixed,
                                           bool fixed_is_query,
                                           std::span<const NullableDatum> arguments) {
  if (std::ranges::any_of(arguments, &NullableDatum::isnull)) return std::nullopt;
  const EvalueArguments given(alphabet, arguments);
  if (!given.statistics) return std::nullopt;
  return EvalueFloor(*given.statistics, given.database_length, fixed, fixed_is_query);
}

AKIN_FUNCTION(bit_score) {
  return with_statistics(fcinfo, scoring_from(fcinfo, 1), [&](const KarlinAltschul& statistics) {
    return statistics.bit_score(PG_GETARG_INT32(0));
  });
}

AKIN_FUNCTION(evalue) {
  return evalue(fcinfo, [](Datum length) { return DatumGetInt64(length); });
}

AKIN_FUNCTION(evalue_float8) {
  return evalue(fcinfo, [](Datum length) { return DatumGetFloat8(length); });
}

AKIN_FUNCTION(nt_sw_evalue) {
  return sw_evalue(fcinfo, Alphabet::kNucleotide);
}

AKIN_FUNCTION(aa_sw_evalue) {
  return sw_evalue(fcinfo, Alphabet::kProtein);
}

}  // namespace akin::pg
