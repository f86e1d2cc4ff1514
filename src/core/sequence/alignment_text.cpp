// The three-line view of an alignment.

#include <charconv>

#include "src/core/error.h"
#include "src/core/sequence/aligner.h"

namespace akin {
namespace {

constexpr size_t kWidth = 60;

[[noreturn]] void refuse() {
  throw Error(Error::kBadParameter, "the alignment does not fit these sequences",
              "Give the query and the target that it was made from, in that order.");
}

/// One sequence's line of the view.
class Line {
 public:
  Line(std::string_view sequence, Stretch stretch, bool reverse)
      : position_(reverse ? stretch.end + 1 : stretch.begin), step_(reverse ? -1 : 1) {
    if (stretch.begin > stretch.end || stretch.end > sequence.size()) refuse();
    residues_ = sequence.substr(stretch.begin, stretch.end - stretch.begin);
    if (reverse) reverse_complement(std::string(residues_), residues_.data());
  }

  void add(size_t count, bool gap) {
    if (!gap && count > residues_.size() - used_) refuse();
    gapped_ += gap ? std::string(count, '-') : residues_.substr(used_, count);
    if (!gap) used_ += count;
  }

  size_t length() const { return residues_.size(); }
  bool is_complete() const { return used_ == residues_.size(); }

  /// The next row's text. A row of gaps alone shows the last position twice.
  std::string row(const char* label, size_t first, size_t digits) {
    const std::string part = gapped_.substr(first, kWidth);
    const auto residues = static_cast<int64_t>(part.size() - std::ranges::count(part, '-'));
    std::string start = std::to_string(position_ + (residues == 0 ? 0 : step_));
    position_ += step_ * residues;
    start.insert(0, digits - std::min(digits, start.size()), ' ');
    return label + start + ' ' + part + ' ' + std::to_string(position_);
  }

 private:
  std::string residues_;
  std::string gapped_;
  size_t used_ = 0;
  int64_t position_;
  int step_;
};

}  // namespace

std::string format_alignment(std::string_view query, std::string_view target,
                             const Alignment& alignment, std::string_view cigar) {
  Line upper(query, alignment.query, alignment.reverse);
  Line lower(target, alignment.target, false);
  std::string marks;
  for (const char *at = cigar.data(), *end = at + cigar.size(); at != end;) {
    size_t count = 0;
    const auto [operation, status] = std::from_chars(at, end, count);
    const size_t kind = operation == end ? 4 : std::string_view("=XID").find(*operation);
    if (status != std::errc() || kind > 3 || count > std::max(upper.length(), lower.length()))
      refuse();
    upper.add(count, *operation == 'D');
    lower.add(count, *operation == 'I');
    marks.append(count, "|.  "[kind]);
    at = operation + 1;
  }
  if (!upper.is_complete() || !lower.is_complete()) refuse();

  const size_t digits = std::to_string(std::max(alignment.query.end, alignment.target.end)).size();
  std::string text;
  for (size_t first = 0; first < marks.size(); first += kWidth) {
    if (first != 0) text += "\n\n";
    text += upper.row("query  ", first, digits) + '\n';
    text.append(digits + 8, ' ').append(marks, first, kWidth).append("\n");
    text += lower.row("target ", first, digits);
  }
  return text;
}

}  // namespace akin
