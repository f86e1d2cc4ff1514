// The text form of a vector, with damaged input too.

#include "src/core/dense/vector.h"

#include <charconv>

#include "src/core/error.h"
#include "test/unit/support.h"

namespace akin::test {
namespace {

std::vector<float> parse(const std::string& text) {
  std::vector<float> values(kMaxDims);
  values.resize(parse_vector(text, values.data()));
  return values;
}

std::string format(const std::vector<float>& values) {
  std::string text;
  for (const float value : values) {
    char digits[32];
    text.append(text.empty() ? "[" : ",")
        .append(digits, std::to_chars(digits, digits + 32, value).ptr);
  }
  return text + "]";
}

TEST(VectorText, ReadsBackEveryFloat) {
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    const std::vector<float> values = make_rows(Shape::kExtreme, 1, 5, random);
    EXPECT_EQ(parse(format(values)), values);
  }
}

TEST(VectorText, GivesFiniteValuesOrAnErrorForAnyDamage) {
  std::mt19937 random(2);
  const std::string alphabet = "[],.eE+-0199 \tnaif\xff";
  int accepted = 0;
  for (int i = 0; i < 20000; ++i) {
    const std::string text = damaged("[1.5, -2e10,+3]", alphabet, random);
    try {
      EXPECT_TRUE(all_finite(parse(text))) << text;
      ++accepted;
    } catch (const Error& error) {
      EXPECT_NE(std::string(error.what()).find("vec"), std::string::npos) << text;
    }
  }
  EXPECT_GT(accepted, 1000);
  EXPECT_LT(accepted, 19000);
}

}  // namespace
}  // namespace akin::test
