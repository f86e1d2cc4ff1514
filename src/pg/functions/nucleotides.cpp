// Functions of nt_seq alone.

#include "src/core/sequence/genetic_code.h"
#include "src/pg/types/sequence.h"

namespace akin::pg {

AKIN_FUNCTION(reverse_complement) {
  const std::string_view sequence = text_of(PG_GETARG_DATUM(0));
  return make_text(sequence.size(), [sequence](char* to) {
    reverse_complement(sequence, to);
    return sequence.size();
  });
}

AKIN_FUNCTION(gc_content) {
  const std::optional<double> share = gc_content(text_of(PG_GETARG_DATUM(0)));
  if (!share) PG_RETURN_NULL();
  PG_RETURN_FLOAT8(*share);
}

AKIN_FUNCTION(translate_codons) {
  const std::string_view sequence = text_of(PG_GETARG_DATUM(0));
  return make_text(sequence.size() / 3, [=](char* to) {
    return translate(sequence, PG_GETARG_INT32(1), PG_GETARG_INT32(2), to);
  });
}

}  // namespace akin::pg
