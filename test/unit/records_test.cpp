// The FASTA and FASTQ parser, and the sequence types' input, on clean, untidy and damaged text.

#include "src/core/formats/records.h"

#include <regex>

#include "src/core/error.h"
#include "src/core/sequence/scheme.h"
#include "test/unit/support.h"

namespace akin::test {
namespace {

using enum RecordFormat;

/// The records as one line, or the error.
std::string read_in_chunks(RecordFormat format, std::string_view text, size_t chunk) {
  RecordReader reader(
      format,
      [&] {
        const std::string_view part = text.substr(0, chunk);
        text.remove_prefix(part.size());
        return part;
      },
      Charset::kUtf8);
  std::string result;
  try {
    for (Record record; reader.next(record);) {
      result += '(' + record.id + '|' + record.description + '|' + record.sequence + '|' +
                record.quality + ')';
    }
  } catch (const Error& error) {
    return error.what();
  }
  return result;
}

std::string read(RecordFormat format, const std::string& text) {
  std::string whole = read_in_chunks(format, text, SIZE_MAX);
  for (const size_t chunk : {1, 2, 7})
    EXPECT_EQ(read_in_chunks(format, text, chunk), whole) << text;
  return whole;
}

const std::string kFastaText = ">a one\ttwo \"3\"\nACGT\nacg\n>b\n>c\tx\nNN\n";
const std::string kFastqText = "@a x\nACGT\n+\n@I\\I\n@b\nAC\nGT\n+b\nII\n+I\n@c\n\n+\n\n";

TEST(Records, AreTheSameHoweverTheFileWasSaved) {
  const std::pair<RecordFormat, std::string> files[] = {{kFasta, kFastaText}, {kFastq, kFastqText}};
  EXPECT_EQ(read(kFasta, kFastaText), "(a|one\ttwo \"3\"|ACGTacg|)(b|||)(c|x|NN|)");
  EXPECT_EQ(read(kFastq, kFastqText), "(a|x|ACGT|@I\\I)(b||ACGT|II+I)(c|||)");
  for (const auto& [format, clean] : files) {
    for (const char* ending : {"\r\n", "\r", "\n\n", " \t\n", "\r\r\n"}) {
      EXPECT_EQ(read(format, std::regex_replace(clean, std::regex("\n"), ending)),
                read(format, clean));
    }
    EXPECT_EQ(read(format, "\xEF\xBB\xBF\n" + clean), read(format, clean));
    EXPECT_EQ(read(format, clean.substr(0, clean.size() - 1)), read(format, clean));
    EXPECT_EQ(read(format, ""), "");
  }
}

TEST(Records, GiveTheLineOfAnError) {
  EXPECT_EQ(read(kFasta, "\r\nnotes\r\n>a\r\n"),
            "line 2: expected a FASTA header, which starts with \">\"");
  EXPECT_EQ(read(kFasta, ">a\nACGT>b\nAC"),
            "line 2: invalid character in a sequence at position 5");
  EXPECT_EQ(read(kFastq, "@a\nACGT\n+\nIII\n@b\nA\n+\nI\n"),
            "line 4: the quality has 3 characters, but the sequence has 4");
  EXPECT_EQ(read(kFastq, "@a\nACGT\n@b\n"),
            "line 3: expected \"+\" and a quality after the sequence");
}

TEST(Records, RefuseEveryCutWithinARead) {
  const std::string whole = "@a x\nACGTAC\n+a x\n@II\n+II";
  for (size_t length = 1; length < whole.size(); ++length)
    EXPECT_TRUE(read(kFastq, whole.substr(0, length)).starts_with("line ")) << length;
  EXPECT_EQ(read(kFastq, whole), "(a|x|ACGTAC|@II+II)");
}

TEST(Records, HaveTheSameQualityAtAnyWidth) {
  std::mt19937 random(5);
  for (int i = 0; i < 2000; ++i) {
    const size_t width = 1 + random() % 8;
    const std::string sequence(random() % 30, 'A');
    std::string quality;
    std::string text = "@r\n" + sequence + "\n+";
    for (size_t at = 0; at < sequence.size(); ++at) {
      quality += "@+;I"[random() % 4];
      text.append(at % width == 0 ? "\n" : "") += quality.back();
    }
    std::string expected = "(r||" + sequence;
    expected.append("|").append(quality).append(")(s||C|I)");
    ASSERT_EQ(read(kFastq, text + "\n@s\nC\n+\nI"), expected);
  }
}

constexpr std::string_view kLikely = ">@+\n\r \tAC*-1#;/\xEF";

TEST(Fuzz, WrittenRecordsAreReadBack) {
  std::mt19937 random(6);
  int written = 0;
  for (int i = 0; i < 20000; ++i) {
    std::string sequence = damaged(std::string(59, 'A') + "1//", kLikely, random);
    try {
      const std::string text = to_fasta("a b", sequence, Charset::kUtf8);
      std::erase_if(sequence, is_space);
      ASSERT_EQ(read(kFasta, text), "(a|b|" + sequence + "|)");
      ++written;
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), Error::kBadParameter);
    }
  }
  EXPECT_GT(written, 5000);
}

TEST(Fuzz, DamagedFilesGiveRecordsOrALine) {
  std::mt19937 random(1);
  for (int i = 0; i < 20000; ++i) {
    for (const std::string& result : {read(kFasta, damaged(kFastaText, kLikely, random)),
                                      read(kFastq, damaged(kFastqText, kLikely, random))}) {
      ASSERT_TRUE(result.starts_with('(') || result.starts_with("line ")) << result;
    }
  }
}

TEST(Fuzz, DamagedSequencesGiveLettersOrAPosition) {
  std::mt19937 random(2);
  const std::regex clean[] = {std::regex("[ACGTURYSWKMBDHVN]*", std::regex::icase),
                              std::regex("[A-Za-z*]*")};
  for (int i = 0; i < 20000; ++i) {
    std::string text = damaged("ACGT acgu\nNRY", kLikely, random);
    try {
      text.resize(clean_sequence(std::string(text), Alphabet(i % 2), text.data()));
      ASSERT_TRUE(std::regex_match(text, clean[i % 2])) << text;
    } catch (const Error& error) {
      ASSERT_NE(std::string(error.what()).find("at position"), std::string::npos);
    }
  }
}

TEST(Fuzz, DamagedMatricesGiveScoresOrAnError) {
  std::mt19937 random(3);
  for (int i = 0; i < 5000; ++i) {
    const std::string matrix = damaged("# notes\n  A  C\nA 12 -1\nC -1  3\n", kLikely, random);
    SchemeOptions options(Alphabet(i % 2), true);
    options.matrix = matrix;
    try {
      ASSERT_GT(Scheme(options).scoring().matrix[1][3], INT8_MIN);
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), Error::kBadParameter);
    }
  }
}

}  // namespace
}  // namespace akin::test
