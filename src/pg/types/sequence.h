// nt_seq and aa_seq are stored as text is: one letter for each residue. They are never compressed,
// so the server's own functions read a slice of one without the rest.
#pragma once

#include "src/core/sequence/sequence.h"
#include "src/pg/boundary.h"

namespace akin::pg {

inline std::string_view text_of(Datum value) {
  const text* string = DatumGetTextPP(value);
  return {VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string)};
}

/// A text or a sequence of at most `room` bytes, which fill(bytes) writes, returning how many.
template <class Fill>
Datum make_text(size_t room, Fill fill) {
  auto* value = static_cast<text*>(palloc(VARHDRSZ + room));
  SET_VARSIZE(value, VARHDRSZ + fill(VARDATA(value)));
  return PointerGetDatum(value);
}

inline Datum make_text(std::string_view content) {
  return make_text(content.size(),
                   [content](char* to) { return content.copy(to, content.size()); });
}

}  // namespace akin::pg
