#include "src/core/formats/charset.h"

#include "src/core/sequence/sequence.h"

namespace akin {
namespace {

constexpr std::string_view kUnicodeSpaces[] = {"\u0085", "\u00A0", "\u1680", "\u2000", "\u2001",
                                               "\u2002", "\u2003", "\u2004", "\u2005", "\u2006",
                                               "\u2007", "\u2008", "\u2009", "\u200A", "\u2028",
                                               "\u2029", "\u202F", "\u205F", "\u3000"};

/// Of the white space at the start of `text`, or else at its end.
template <bool kAtStart>
size_t space_at(std::string_view text, Charset charset) {
  if (text.empty()) return 0;
  const char edge = kAtStart ? text.front() : text.back();
  if ((edge & 0x80) == 0) return is_space(edge) ? 1 : 0;
  if (charset != Charset::kUtf8) return charset == Charset::kLatin && edge == '\xA0' ? 1 : 0;
  for (const std::string_view space : kUnicodeSpaces) {
    if (kAtStart ? text.starts_with(space) : text.ends_with(space)) return space.size();
  }
  return 0;
}

void skip_spaces(std::string_view& text, Charset charset) {
  while (const size_t length = space_length(text, charset)) text.remove_prefix(length);
}

}  // namespace

Charset charset_named(std::string_view encoding) {
  if (encoding == "UTF8" || encoding == "SQL_ASCII") return Charset::kUtf8;
  for (const char* family : {"LATIN", "ISO_8859", "WIN125", "WIN874"}) {
    if (encoding.starts_with(family)) return Charset::kLatin;
  }
  return Charset::kOther;
}

size_t space_length(std::string_view text, Charset charset) {
  return space_at<true>(text, charset);
}

std::string_view trimmed(std::string_view text, Charset charset) {
  skip_spaces(text, charset);
  while (const size_t length = space_at<false>(text, charset)) text.remove_suffix(length);
  return text;
}

std::string_view take_word(std::string_view& text, Charset charset) {
  size_t length = 0;
  while (length < text.size() && space_length(text.substr(length), charset) == 0) ++length;
  const std::string_view word = text.substr(0, length);
  text.remove_prefix(length);
  skip_spaces(text, charset);
  return word;
}

}  // namespace akin
