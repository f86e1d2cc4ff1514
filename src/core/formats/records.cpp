#include "src/core/formats/records.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "src/core/error.h"

namespace akin {
namespace {

constexpr size_t kFastaWidth = 60;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kDigits = "0123456789";
/// PostgreSQL's limit on one value.
constexpr size_t kMaxFieldBytes = (size_t{1} << 30) - 1024;

[[noreturn]] void fail(const std::string& message, const char* detail = "") {
  throw Error(Error::kSyntax, message, detail);
}

void check_length(size_t bytes) {
  if (bytes > kMaxFieldBytes)
    throw Error(Error::kPastLimit, "a line or a sequence cannot exceed 1 GB");
}

constexpr bool is_visible(char c) {
  return c > ' ' && c <= '~';
}

/// With no alphabet, any visible ASCII is a residue unless it starts a header or a comment.
constexpr auto kAnyResidue = [] {
  ResidueTable allowed = {};
  for (char c = '!'; is_visible(c); ++c) allowed[c] = true;
  for (const char c : {'>', '@', ';', '#'}) allowed[c] = false;
  return allowed;
}();

bool is_number(std::string_view word) {
  return !word.empty() && word.find_first_not_of(kDigits) == std::string_view::npos;
}

bool has_digit(std::string_view text) {
  uint8_t found = 0;  // no early exit, so that the loop is vectorised
  for (const char c : text) found |= static_cast<uint8_t>(c >= '0' && c <= '9');
  return found != 0;
}

bool has_byte_order_mark(std::string_view header, Charset charset) {
  return charset == Charset::kUtf8 && header.find(kByteOrderMark) != std::string_view::npos;
}

/// Follows the lines of a wrapped quality, to tell them from a quality that is too short and the
/// records after it. Those could add up to the right length, but they have a line that starts with
/// "@", a later one that starts with "+", and uneven widths.
class QualityLines {
 public:
  void add(std::string_view line) {
    if (width_ == 0) width_ = line.size();
    uneven_ = uneven_ || after_narrow_line_ || line.size() > width_;
    after_narrow_line_ = line.size() < width_;
    has_separator_ = has_separator_ || (has_header_ && line.front() == '+');
    has_header_ = has_header_ || line.front() == '@';
  }

  bool look_like_a_record() const { return has_separator_ && uneven_; }

 private:
  size_t width_ = 0;
  bool after_narrow_line_ = false;
  bool uneven_ = false;
  bool has_header_ = false;
  bool has_separator_ = false;
};

/// The first line break, or the end.
size_t line_length(std::string_view text) {
  constexpr size_t kStride = 4096;  // so that text with only one kind of break stays linear
  for (size_t from = 0; from < text.size(); from += kStride) {
    const std::string_view part = text.substr(from, kStride);
    const size_t newline = part.find('\n');
    const size_t found = std::min(newline, part.substr(0, newline).find('\r'));
    if (found != std::string_view::npos) return from + found;
  }
  return text.size();
}

}  // namespace

bool RecordReader::next_line() {
  ++line_number_;
  joined_.clear();
  for (;;) {
    if (unread_.empty()) unread_ = source_();
    if (unread_.empty()) {
      line_ = joined_;
      if (!joined_.empty()) break;
      --line_number_;
      return false;
    }
    if (std::exchange(after_return_, false) && unread_.front() == '\n') unread_.remove_prefix(1);
    line_ = unread_.substr(0, line_length(unread_));
    unread_.remove_prefix(line_.size());
    check_length(joined_.size() + line_.size());
    if (unread_.empty() || !joined_.empty()) line_ = joined_.append(line_);
    if (unread_.empty()) continue;
    after_return_ = unread_.front() == '\r';
    unread_.remove_prefix(1);
    break;
  }
  // At any line, since files that were joined each bring their own.
  while (line_.starts_with(kByteOrderMark)) line_.remove_prefix(kByteOrderMark.size());
  content_ = trimmed(line_, charset_);
  return true;
}

/// Skips blank lines and FASTA's comment lines.
bool RecordReader::next_filled_line() {
  while (next_line()) {
    if (content_.empty()) continue;
    if (format_ != RecordFormat::kFasta || content_.front() != ';') return true;
    check_text(content_, "a comment");
  }
  return false;
}

/// Free text could hide the damage that the check of residues would find.
void RecordReader::check_text(std::string_view text, const char* what) const {
  if (text.find('\0') != std::string_view::npos)
    fail(std::string(what) + " has a zero byte", "The data may be UTF-16.");
  if (has_byte_order_mark(text, charset_))
    fail(std::string(what) + " has a byte-order mark",
         "Files may have been joined with no line break between.");
}

void RecordReader::read_header(Record& record) {
  const bool fasta = format_ == RecordFormat::kFasta;
  if (content_.front() != (fasta ? '>' : '@')) {
    fail(fasta ? "expected a FASTA header, which starts with \">\""
               : "expected a FASTQ header, which starts with \"@\"",
         std::ranges::all_of(content_.substr(0, 2),
                             [](char c) { return is_visible(c) || is_space(c); })
             ? ""
             : "The data is not plain text: it may be compressed, or UTF-16.");
  }
  check_text(content_, "a header");
  std::string_view header = trimmed(content_.substr(1), charset_);
  record.id = take_word(header, charset_);
  record.description = header;
  record.line = line_number_;
}

/// `residues` is a part of the current line.
void RecordReader::add_residues(std::string_view residues, std::string& sequence) const {
  const ResidueTable& allowed = alphabet_ ? residues_of(*alphabet_) : kAnyResidue;
  check_length(sequence.size() + residues.size());
  while (!residues.empty()) {
    const size_t run = std::ranges::find_if_not(residues, [&](uint8_t c) { return allowed[c]; }) -
                       residues.begin();
    sequence += residues.substr(0, run);
    residues.remove_prefix(run);
    const size_t space = space_length(residues, charset_);
    if (space == 0 && !residues.empty()) refuse_character(residues.data() - line_.data());
    residues.remove_prefix(space);
  }
}

void RecordReader::refuse_character(size_t offset) const {
  size_t position = 0;
  for (size_t at = 0; at < offset; ++position)
    at += std::max<size_t>(1, space_length(line_.substr(at), charset_));
  if (alphabet_) refuse_residue(line_[offset], position, *alphabet_);
  fail("invalid character in a sequence at position " + std::to_string(position + 1));
}

/// A number that stands apart from the residues is a position: GenBank puts one before each line,
/// and EMBL one after it. Digits that touch other characters stay, as in colour-space reads.
void RecordReader::add_numbered_residues(std::string_view words, std::string& sequence) {
  const size_t before = sequence.size();
  size_t numbers = 0;
  while (!words.empty()) {
    const std::string_view word = take_word(words, charset_);
    if (is_number(word)) {
      ++numbers;
    } else {
      add_residues(word, sequence);
    }
  }
  if (numbers > 1 && sequence.size() == before)
    fail("a line of a sequence has only numbers", "The file may hold quality scores.");
  numbered_ = numbered_ || numbers > 0;
}

void RecordReader::read_fasta_line(std::string& sequence) {
  std::string_view residues = content_;
  if (const size_t comment = residues.find(';'); comment != std::string_view::npos) {
    check_text(residues.substr(comment), "a comment");
    residues = trimmed(residues.substr(0, comment), charset_);
  }
  if (numbered_ && residues == "//") return;  // the end of a GenBank or EMBL entry
  // A line of digits alone continues a colour-space read, unless the record is numbered.
  const bool numbered = has_digit(residues) && (numbered_ || !is_number(residues));
  numbered ? add_numbered_residues(residues, sequence) : add_residues(residues, sequence);
}

/// A quality may start with "@", so only its length tells where it ends.
void RecordReader::read_quality(Record& record) {
  std::string_view title = trimmed(content_.substr(1), charset_);
  check_text(title, "a \"+\" line");
  if (!title.empty() && take_word(title, charset_) != record.id) {
    fail("the \"+\" line names another read",
         "It must be empty, or repeat the header. Lines may be missing.");
  }

  std::string& quality = record.quality;
  QualityLines lines;
  // Where the quality ended if it is too short, and so ran into the next header.
  std::optional<std::pair<uint64_t, size_t>> before_header;
  for (uint64_t last = line_number_; quality.size() < record.sequence.size() && next_filled_line();
       last = line_number_) {
    if (!before_header && !quality.empty() && content_.front() == '@')
      before_header = {last, quality.size()};
    lines.add(content_);
    quality += content_;
  }
  const bool valid = std::ranges::all_of(quality, is_visible);
  size_t length = quality.size();
  if (before_header && (length != record.sequence.size() || !valid || lines.look_like_a_record()))
    std::tie(line_number_, length) = *before_header;
  if (length != record.sequence.size()) {
    fail("the quality has " + std::to_string(length) + " characters, but the sequence has " +
         std::to_string(record.sequence.size()));
  }
  if (lines.look_like_a_record()) fail("expected a quality before the next record");
  if (!valid) fail("invalid character in a quality");
}

bool RecordReader::read_record(Record& record) {
  if (!std::exchange(holding_header_, false) && !next_filled_line()) return false;
  read_header(record);
  record.sequence.clear();
  record.quality.clear();
  numbered_ = false;

  if (format_ == RecordFormat::kFasta) {
    while (next_filled_line() && !(holding_header_ = content_.front() == '>'))
      read_fasta_line(record.sequence);
    return true;
  }
  while (next_filled_line() && content_.front() != '@') {
    if (content_.front() == '+') {
      read_quality(record);
      return true;
    }
    add_residues(content_, record.sequence);
  }
  fail("expected \"+\" and a quality after the sequence");
}

bool RecordReader::next(Record& record) {
  try {
    return read_record(record);
  } catch (const Error& error) {
    throw Error(error.kind(), "line " + std::to_string(line_number_) + ": " + error.what(),
                error.detail());
  }
}

std::string to_fasta(std::string_view header, std::string_view sequence, Charset charset) {
  if (line_length(header) != header.size() || has_byte_order_mark(header, charset)) {
    throw Error(Error::kBadParameter,
                "a FASTA id cannot contain a line break or a byte-order mark");
  }
  if (space_length(header, charset) != 0)
    throw Error(Error::kBadParameter, "a FASTA id cannot start with white space");
  std::string text = '>' + std::string(header);
  size_t residues = 0;
  for (const char c : sequence) {
    if (is_space(c)) continue;
    if (!kAnyResidue[static_cast<uint8_t>(c)]) {
      throw Error(Error::kBadParameter,
                  "a FASTA sequence cannot contain " +
                      (is_visible(c) ? std::string{'"', c, '"'}
                                     : "a character that is invisible, or not ASCII"),
                  "It is residue " + std::to_string(residues + 1) + ".");
    }
    if (residues++ % kFastaWidth == 0) text += '\n';
    text += c;
  }
  return text + '\n';
}

}  // namespace akin
