// White space in text of the encodings that PostgreSQL names.
#pragma once

#include <string_view>

namespace akin {

/// The families of encodings, by the white space that is recognised beyond ASCII's.
enum class Charset {
  kUtf8,   ///< all that Unicode gives the property White_Space
  kLatin,  ///< the no-break space, which is byte A0 in ISO 8859 and in Windows' code pages
  kOther,  ///< none
};

/// For PostgreSQL's name of an encoding. SQL_ASCII, which declares none, is taken for UTF-8.
Charset charset_named(std::string_view encoding);

/// The bytes of the white space character with which `text` starts, or zero.
size_t space_length(std::string_view text, Charset charset);

/// Without the white space at both ends.
std::string_view trimmed(std::string_view text, Charset charset);

/// Takes the text up to the first white space from the front of `text`, and that white space too.
std::string_view take_word(std::string_view& text, Charset charset);

}  // namespace akin
