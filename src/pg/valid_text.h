// Text that may not be in the database's encoding, because it came from a driver or the operating
// system, or was cut to fit a buffer.
#pragma once

#include "src/pg/server.h"

extern "C" {
#include <mb/pg_wchar.h>
}

namespace akin::pg {

/// A copy, with "?" for each byte that is no part of a valid character. The server checks neither
/// a function's result nor a message, and an invalid one would fail a client or a restore.
inline const char* valid_text(const char* text) {
  char* copy = pstrdup(text);
  const int length = static_cast<int>(std::strlen(copy));
  int at = 0;
  while ((at += pg_encoding_verifymbstr(GetDatabaseEncoding(), copy + at, length - at)) < length)
    copy[at] = '?';
  return copy;
}

}  // namespace akin::pg
