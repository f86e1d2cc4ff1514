#include "src/core/records.h"

#include <algorithm>
#include <utility>

#include "src/core/error.h"

namespace akin {
namespace {

constexpr size_t kFastaWidth = 60;
/// PostgreSQL's limit on one value.
constexpr size_t kMaxFieldBytes = (size_t{1} << 30) - 1024;

[[noreturn]] void fail(const std::string& message, const char* detail = "") {
  throw Error(Error::kSyntax, message, detail);
}

void check_length(size_t bytes) {
  if (bytes > kMaxFieldBytes)
    throw Error(Error::kPastLimit, "a line or a sequence cannot exceed 1 GB");
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

bool is_visible(char c) {
  return c > ' ' && c <= '~';
}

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
    if (unread_.empty() && (unread_ = source_()).empty()) {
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
  if (line_.starts_with("\xEF\xBB\xBF")) line_.remove_prefix(3);
  return true;
}

bool RecordReader::next_filled_line() {
  while (next_line()) {
    if (!trimmed(line_).empty()) return true;
  }
  return false;
}

void RecordReader::add_residues(std::string& sequence) const {
  size_t length = sequence.size();
  check_length(length + line_.size());
  sequence.resize(length + line_.size());
  if (alphabet_)
    return sequence.resize(length + clean_sequence(line_, *alphabet_, &sequence[length]));
  for (const char& c : line_) {
    if (is_visible(c) && c != '>' && c != '@') {
      sequence[length++] = c;
    } else if (!is_space(c)) {
      fail("invalid character in a sequence at position " + std::to_string(&c - line_.data() + 1));
    }
  }
  sequence.resize(length);
}

/// A quality may start with "@", so only its length tells where it ends.
void RecordReader::read_quality(Record& record, bool wrapped) {
  while (record.quality.size() < record.sequence.size() && next_filled_line()) {
    record.quality += trimmed(line_);
    if (!wrapped) break;
  }
  if (record.quality.size() != record.sequence.size()) {
    fail("the quality has " + std::to_string(record.quality.size()) +
         " characters, but the sequence has " + std::to_string(record.sequence.size()));
  }
  if (!std::ranges::all_of(record.quality, is_visible)) fail("invalid character in a quality");
}

bool RecordReader::read_record(Record& record) {
  if (!std::exchange(holding_header_, false) && !next_filled_line()) return false;
  const bool fasta = format_ == RecordFormat::kFasta;
  std::string_view header = trimmed(line_);
  if (header.front() != (fasta ? '>' : '@')) {
    fail(fasta ? "expected a FASTA header, which starts with \">\""
               : "expected a FASTQ header, which starts with \"@\"",
         std::ranges::all_of(header.substr(0, 2),
                             [](char c) { return is_visible(c) || is_space(c); })
             ? ""
             : "The data is not plain text: it may be compressed, or UTF-16.");
  }
  if (header.find('\0') != std::string_view::npos) {
    fail("a header has a zero byte", "The data may be UTF-16.");
  }
  header = trimmed(header.substr(1));
  const size_t id_length = std::ranges::find_if(header, is_space) - header.begin();
  record.id = header.substr(0, id_length);
  record.description = trimmed(header.substr(id_length));
  record.line = line_number_;
  record.sequence.clear();
  record.quality.clear();

  for (size_t lines = 0; next_filled_line(); ++lines) {
    const char first = trimmed(line_).front();
    if (fasta && first == '>') return holding_header_ = true;
    if (!fasta && first == '+') {
      read_quality(record, lines > 1);
      return true;
    }
    if (!fasta && first == '@') break;
    add_residues(record.sequence);
  }
  if (!fasta) fail("expected \"+\" and a quality after the sequence");
  return true;
}

bool RecordReader::next(Record& record) {
  try {
    return read_record(record);
  } catch (const Error& error) {
    throw Error(error.kind(), "line " + std::to_string(line_number_) + ": " + error.what(),
                error.detail());
  }
}

std::string to_fasta(std::string_view header, std::string_view sequence) {
  if (line_length(header) != header.size()) {
    throw Error(Error::kBadParameter, "a FASTA id cannot contain a line break");
  }
  std::string text = '>' + std::string(header);
  size_t residues = 0;
  for (const char c : sequence) {
    if (is_space(c)) continue;
    if (c == '>') throw Error(Error::kBadParameter, "a FASTA sequence cannot contain \">\"");
    if (residues++ % kFastaWidth == 0) text += '\n';
    text += c;
  }
  return text + '\n';
}

}  // namespace akin
