// What several suites share: the devices under test, and vectors that are hard to bound.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "kernels/cpu/dispatch.h"
#include "kernels/device.h"

namespace akin::test {

/// A file beside the test program.
inline std::filesystem::path beside_tests(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

using kernels::cpu::InstructionSet;

inline std::vector<InstructionSet> supported_sets() {
  std::vector<InstructionSet> sets;
  for (size_t i = 0; InstructionSet{i} < InstructionSet::kCount; ++i) {
    if (is_supported(InstructionSet{i})) sets.push_back(InstructionSet{i});
  }
  return sets;
}

inline std::string test_name(InstructionSet set) {
  std::string name = name_of(set);
  std::erase_if(name, [](char letter) { return std::isalnum(letter) == 0; });
  return name;
}

/// Runs a test once for each instruction set that this processor has.
class EachTarget : public testing::TestWithParam<InstructionSet> {
 public:
  static auto all() { return testing::ValuesIn(supported_sets()); }
  static std::string name(const testing::TestParamInfo<InstructionSet>& info) {
    return test_name(info.param);
  }

 protected:
  void SetUp() override { kernels::cpu::instruction_set = GetParam(); }
  void TearDown() override { kernels::cpu::instruction_set = supported_sets().back(); }
};

/// With a few bytes replaced, mostly by those of `likely`.
inline std::string damaged(std::string text, std::string_view likely, std::mt19937& random) {
  for (size_t edits = 1 + random() % 4; edits > 0; --edits) {
    const char byte =
        random() % 4 == 0 ? static_cast<char>(random()) : likely[random() % likely.size()];
    text.replace(random() % (text.size() + 1), random() % 3, random() % 3, byte);
  }
  return text;
}

enum class Shape { kNormal, kOffset, kMixedScales, kExtreme, kTiny, kSparse, kIntegers, kCount };

inline std::vector<float> make_rows(Shape shape, size_t rows, size_t dims, std::mt19937& random) {
  std::normal_distribution<float> normal;
  const auto power_of_ten = [&random](float low, float high) {
    return std::pow(10.0F, std::uniform_real_distribution(low, high)(random));
  };
  std::vector<float> values(rows * dims);
  float row_scale = 1;
  for (size_t i = 0; i < values.size(); ++i) {
    if (i % dims == 0)
      row_scale = shape == Shape::kExtreme ? power_of_ten(-44, 37) : power_of_ten(-6, 6);
    const float noise = normal(random);
    switch (shape) {
      case Shape::kOffset:
        values[i] = 30000 * static_cast<float>(i % dims % 3) - 10000 + noise;
        break;
      case Shape::kMixedScales:
      case Shape::kExtreme:
        values[i] = noise * row_scale;
        break;
      case Shape::kTiny:
        values[i] = noise * row_scale * 1e-17F;
        break;
      case Shape::kSparse:
        values[i] = std::abs(noise) > 2 ? noise : 0;
        break;
      case Shape::kIntegers:
        values[i] = std::round(noise);
        break;
      default:
        values[i] = noise;
    }
  }
  return values;
}

}  // namespace akin::test
