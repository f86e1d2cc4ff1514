// sw_score, nw_score, sw_align, nw_align and format_alignment.

#include "src/core/sequence/aligner.h"
#include "src/pg/functions/scheme_arguments.h"
#include "src/pg/offload/tile_sweeper.h"
#include "src/pg/types/sequence.h"

extern "C" {
#include <access/htup_details.h>
#include <executor/executor.h>
#include <funcapi.h>
}

namespace akin::pg {
namespace {

using enum Alphabet;

/// The fields of seq_alignment.
enum Field {
  kScore,
  kQueryStart,
  kQueryEnd,
  kTargetStart,
  kTargetEnd,
  kStrand,
  kCigar,
  kIdentity,
  kLength,
  kMismatches,
  kGaps,
  kFields
};

/// Reads a call's arguments, which may raise errors, before any object with a destructor exists.
template <class Function>
auto call_with_arguments(FunctionCallInfo fcinfo, Alphabet alphabet, bool local,
                         Function function) {
  const std::string_view query = text_of(PG_GETARG_DATUM(0));
  const std::string_view target = text_of(PG_GETARG_DATUM(1));
  const Scheme& scheme = scheme_of(alphabet, local, std::span(fcinfo->args, PG_NARGS()).subspan(2));
  return function(scheme, query, target, sweep_tile);
}

int32 score(FunctionCallInfo fcinfo, Alphabet alphabet, bool local) {
  return call_with_arguments(fcinfo, alphabet, local, alignment_score);
}

TupleDesc result_type(FunctionCallInfo fcinfo) {
  if (fcinfo->flinfo->fn_extra == nullptr) {
    MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
    TupleDesc type = nullptr;
    if (get_call_result_type(fcinfo, nullptr, &type) != TYPEFUNC_COMPOSITE ||
        type->natts != kFields) {
      elog(ERROR, "type seq_alignment has been altered");
    }
    fcinfo->flinfo->fn_extra = BlessTupleDesc(type);
    MemoryContextSwitchTo(caller);
  }
  return static_cast<TupleDesc>(fcinfo->flinfo->fn_extra);
}

Datum alignment(FunctionCallInfo fcinfo, Alphabet alphabet, bool local) {
  auto& found = *make_owned<Alignment>();
  auto& cigar = *make_owned<std::string>();
  found = call_with_arguments(fcinfo, alphabet, local, align);
  cigar = found.cigar();

  Datum values[kFields];
  bool nulls[kFields] = {};
  for (const auto& [start, stretch] :
       {std::pair(kQueryStart, found.query), {kTargetStart, found.target}}) {
    values[start] = UInt32GetDatum(stretch.begin + 1);
    values[start + 1] = UInt32GetDatum(stretch.end);
    nulls[start] = nulls[start + 1] = stretch.begin == stretch.end;
  }
  const auto length = static_cast<int32>(found.columns.size());
  const auto matches = static_cast<int32>(std::ranges::count(found.columns, '='));
  const auto mismatches = static_cast<int32>(std::ranges::count(found.columns, 'X'));
  values[kScore] = Int32GetDatum(found.score);
  values[kStrand] = make_text(found.reverse ? "-" : "+");
  values[kCigar] = make_text(cigar);
  values[kIdentity] = Float8GetDatum(static_cast<double>(matches) / std::max(length, 1));
  values[kLength] = Int32GetDatum(length);
  values[kMismatches] = Int32GetDatum(mismatches);
  values[kGaps] = Int32GetDatum(length - matches - mismatches);
  return HeapTupleGetDatum(heap_form_tuple(result_type(fcinfo), values, nulls));
}

}  // namespace

#define AKIN_ALIGNMENT_FUNCTIONS(prefix, alphabet)   \
  AKIN_FUNCTION(prefix##_sw_score) {                 \
    PG_RETURN_INT32(score(fcinfo, alphabet, true));  \
  }                                                  \
  AKIN_FUNCTION(prefix##_nw_score) {                 \
    PG_RETURN_INT32(score(fcinfo, alphabet, false)); \
  }                                                  \
  AKIN_FUNCTION(prefix##_negative_score) {           \
    PG_RETURN_INT32(-score(fcinfo, alphabet, true)); \
  }                                                  \
  AKIN_FUNCTION(prefix##_sw_align) {                 \
    return alignment(fcinfo, alphabet, true);        \
  }                                                  \
  AKIN_FUNCTION(prefix##_nw_align) {                 \
    return alignment(fcinfo, alphabet, false);       \
  }

AKIN_ALIGNMENT_FUNCTIONS(nt, kNucleotide)
AKIN_ALIGNMENT_FUNCTIONS(aa, kProtein)

namespace {

Datum format(FunctionCallInfo fcinfo, Alphabet alphabet) {
  HeapTupleHeader given = PG_GETARG_HEAPTUPLEHEADER(2);
  bool null = false;
  const auto field = [&](int which) { return GetAttributeByNum(given, which + 1, &null); };
  const auto string = [&](Field which) {
    const Datum value = field(which);
    return null ? std::string_view() : text_of(value);
  };
  const auto stretch = [&](Field start) {
    const Stretch positions{DatumGetUInt32(field(start)) - 1, DatumGetUInt32(field(start + 1))};
    return null ? Stretch() : positions;
  };
  auto& alignment = *make_owned<Alignment>();
  alignment.query = stretch(kQueryStart);
  alignment.target = stretch(kTargetStart);
  alignment.reverse = alphabet == kNucleotide && string(kStrand) == "-";
  auto& view = *make_owned<std::string>();
  view = format_alignment(text_of(PG_GETARG_DATUM(0)), text_of(PG_GETARG_DATUM(1)), alignment,
                          string(kCigar));
  return make_text(view);
}

}  // namespace

AKIN_FUNCTION(nt_format_alignment) {
  return format(fcinfo, kNucleotide);
}

AKIN_FUNCTION(aa_format_alignment) {
  return format(fcinfo, kProtein);
}

}  // namespace akin::pg
