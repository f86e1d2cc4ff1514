// The sequence types' input, and their btree and hash operator classes, which ignore case.

#include "src/pg/types/sequence.h"

#include "src/pg/types/ordering.h"

extern "C" {
#include <common/hashfn.h>
#include <libpq/pqformat.h>
}

namespace akin::pg {
namespace {

Datum make_sequence(std::string_view text, Alphabet alphabet) {
  return make_text(text.size(), [&](char* to) { return clean_sequence(text, alphabet, to); });
}

std::string_view rest_of_message(FunctionCallInfo fcinfo) {
  auto* message = reinterpret_cast<StringInfo>(PG_GETARG_POINTER(0));
  const int length = message->len - message->cursor;
  return {pq_getmsgbytes(message, length), static_cast<size_t>(length)};
}

int compare(FunctionCallInfo fcinfo) {
  text* a = PG_GETARG_TEXT_PP(0);
  text* b = PG_GETARG_TEXT_PP(1);
  const int order = compare_sequences(text_of(PointerGetDatum(a)), text_of(PointerGetDatum(b)));
  PG_FREE_IF_COPY(a, 0);
  PG_FREE_IF_COPY(b, 1);
  return order;
}

Datum hash(FunctionCallInfo fcinfo, uint64 seed) {
  text* copy = PG_GETARG_TEXT_P_COPY(0);
  const std::span letters(reinterpret_cast<unsigned char*>(VARDATA(copy)),
                          VARSIZE(copy) - VARHDRSZ);
  for (unsigned char& letter : letters) letter |= 0x20;
  const Datum hashed = hash_any_extended(letters.data(), static_cast<int>(letters.size()), seed);
  pfree(copy);
  return hashed;
}

}  // namespace

AKIN_INPUT_FUNCTION(nt_seq_in) {
  return make_sequence(PG_GETARG_CSTRING(0), Alphabet::kNucleotide);
}

AKIN_INPUT_FUNCTION(aa_seq_in) {
  return make_sequence(PG_GETARG_CSTRING(0), Alphabet::kProtein);
}

AKIN_FUNCTION(nt_seq_recv) {
  return make_sequence(rest_of_message(fcinfo), Alphabet::kNucleotide);
}

AKIN_FUNCTION(aa_seq_recv) {
  return make_sequence(rest_of_message(fcinfo), Alphabet::kProtein);
}

AKIN_FUNCTION(nt_seq_from_text) {
  return make_sequence(text_of(PG_GETARG_DATUM(0)), Alphabet::kNucleotide);
}

AKIN_FUNCTION(aa_seq_from_text) {
  return make_sequence(text_of(PG_GETARG_DATUM(0)), Alphabet::kProtein);
}

AKIN_ORDERING_FUNCTIONS(seq, compare, hash)

}  // namespace akin::pg
