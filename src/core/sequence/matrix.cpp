#include "src/core/sequence/matrix.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <charconv>
#include <cstring>
#include <iterator>
#include <sstream>
#include <vector>

#include "src/core/error.h"

namespace akin {
namespace {

using kernels::kLetters;
using Matrix = std::array<std::array<int8_t, kLetters>, kLetters>;

constexpr int kLargestEntry = INT8_MAX;
constexpr size_t kMaxTextBytes = size_t{1} << 20;

constexpr std::pair<std::string_view, std::string_view> kNamed[] = {
#include "src/core/sequence/matrices.inc"
};

/// Scores every pair of letters by `score`, and padding as the kernels expect.
template <class Score>
Matrix tabulate(Score score) {
  Matrix matrix;
  for (uint8_t a = 0; a < kLetters; ++a) {
    for (uint8_t b = 0; b < kLetters; ++b) {
      matrix[a][b] = static_cast<int8_t>(a == 0 || b == 0 ? INT8_MIN : score(a, b));
    }
  }
  return matrix;
}

class MatrixParser {
 public:
  Matrix parse(std::string_view text, Alphabet alphabet) {
    if (text.size() > kMaxTextBytes) throw Error(Error::kPastLimit, "a matrix cannot exceed 1 MB");
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    std::istringstream lines{std::string(text)};
    for (std::string line; std::getline(lines, line);) {
      ++line_number_;
      std::istringstream stream(line.substr(0, line.find('#')));
      const std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
      if (!words.empty()) columns_.empty() ? read_header(words) : read_row(words);
    }
    if (columns_.empty() || rows_seen_ != columns_seen_) fail("each column needs a row");

    const bool protein = alphabet == Alphabet::kProtein;
    const auto stand_in = [&](uint8_t letter) -> uint8_t {
      const uint8_t u = letter_code('U');
      const uint8_t t = letter_code('T');
      const uint8_t near = protein ? (letter == u ? letter_code('C') : letter)
                                   : (letter == u || letter == t ? u + t - letter : letter);
      for (const uint8_t choice : {letter, near, letter_code(protein ? 'X' : 'N')}) {
        if ((columns_seen_ >> choice & 1) != 0) return choice;
      }
      return 0;
    };
    return tabulate([&](uint8_t a, uint8_t b) {
      return stand_in(a) == 0 || stand_in(b) == 0 ? lowest_ : entries_[stand_in(a)][stand_in(b)];
    });
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const {
    throw Error(
        Error::kBadParameter,
        "invalid matrix at line " + std::to_string(line_number_) + ": " + problem,
        "NCBI's format is a line of letters, then for each a line of that letter and its scores.");
  }

  uint8_t new_letter(const std::string& word, uint32_t& seen) const {
    const char upper = static_cast<char>(word[0] & ~0x20);
    if (word.size() != 1 || (word[0] != '*' && (upper < 'A' || upper > 'Z')))
      fail("expected a letter");
    const uint8_t letter = letter_code(word[0]);
    if ((seen >> letter & 1) != 0) fail("letter " + word + " is repeated");
    seen |= 1U << letter;
    return letter;
  }

  void read_header(const std::vector<std::string>& words) {
    for (const std::string& word : words) columns_.push_back(new_letter(word, columns_seen_));
  }

  void read_row(const std::vector<std::string>& words) {
    const uint8_t row = new_letter(words[0], rows_seen_);
    if (words.size() != columns_.size() + 1)
      fail("expected " + std::to_string(columns_.size()) + " scores");
    for (size_t i = 0; i < columns_.size(); ++i) {
      const std::string& word = words[i + 1];
      int score = 0;
      const char* end = word.data() + word.size();
      const auto [rest, status] =
          std::from_chars(word.data() + (word[0] == '+' ? 1 : 0), end, score);
      if (status != std::errc() || rest != end || score > kLargestEntry || score < -kLargestEntry) {
        fail("a score must be a whole number from -127 to 127");
      }
      entries_[row][columns_[i]] = static_cast<int8_t>(score);
      lowest_ = std::min(lowest_, score);
    }
  }

  int line_number_ = 0;
  std::vector<uint8_t> columns_;
  uint32_t columns_seen_ = 0;
  uint32_t rows_seen_ = 0;
  Matrix entries_ = {};
  int lowest_ = kLargestEntry;
};

Matrix find_matrix(Alphabet alphabet, std::string_view matrix, int match, int mismatch) {
  const bool protein = alphabet == Alphabet::kProtein;
  if (!protein && equal_ignoring_case(matrix, "none")) {
    if (match < 1 || match > kLargestEntry || mismatch > 0 || mismatch < -kLargestEntry) {
      throw Error(Error::kBadParameter, "match must be from 1 to 127, and mismatch from -127 to 0");
    }
    return tabulate([=](uint8_t a, uint8_t b) {
      return bases_of(a) == bases_of(b) && std::has_single_bit(bases_of(a)) ? match : mismatch;
    });
  }
  std::string names = protein ? "" : " none,";
  for (const auto& [name, text] : kNamed) {
    if (name.starts_with("NUC") == protein) continue;
    if (equal_ignoring_case(matrix, name)) return MatrixParser().parse(text, alphabet);
    names.append(" ").append(name).append(",");
  }
  if (matrix.find('\n') != std::string_view::npos) return MatrixParser().parse(matrix, alphabet);
  throw Error(Error::kBadParameter, std::string("unknown matrix for type ") + type_name(alphabet),
              "Use one of" + names + " or the text of a matrix in NCBI's format.");
}

}  // namespace

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(
      a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

void set_matrix(kernels::Scoring& scoring, Alphabet alphabet, std::string_view matrix, int match,
                int mismatch) {
  const Matrix found = find_matrix(alphabet, matrix, match, mismatch);
  std::memcpy(scoring.matrix, found.data(), sizeof scoring.matrix);
  scoring.best_match = 0;
  for (const auto& row : found) {
    scoring.best_match = std::max<int32_t>(scoring.best_match, *std::ranges::max_element(row));
  }
}

}  // namespace akin
