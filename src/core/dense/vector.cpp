#include "src/core/dense/vector.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "kernels/cpu/sums.h"
#include "src/core/error.h"

namespace akin {
namespace {

namespace cpu = kernels::cpu;

class VectorParser {
 public:
  explicit VectorParser(std::string_view text)
      : begin_(text.data()), at_(begin_), end_(begin_ + text.size()) {}

  size_t parse(float* values) {
    if (!accept('[')) fail("\"[\"");
    size_t dims = 0;
    if (!accept(']')) {
      do {
        if (dims == kMaxDims) check_dims(dims + 1);
        values[dims++] = number();
      } while (accept(','));
      if (!accept(']')) fail(R"("," or "]")");
    }
    skip_space();
    if (at_ != end_) fail("nothing after \"]\"");
    check_dims(dims);
    check_finite({values, dims});
    return dims;
  }

 private:
  void skip_space() {
    while (at_ != end_ && (*at_ == ' ' || (*at_ >= '\t' && *at_ <= '\r'))) ++at_;
  }

  bool accept(char expected) {
    skip_space();
    if (at_ == end_ || *at_ != expected) return false;
    ++at_;
    return true;
  }

  float number() {
    skip_space();
    if (end_ - at_ > 1 && at_[0] == '+' && at_[1] != '-') ++at_;
    float value = 0;
    const auto [rest, status] = std::from_chars(at_, end_, value);
    if (status == std::errc::invalid_argument) fail("a number");
    // from_chars is the faster, but does not tell overflow from underflow.
    if (status != std::errc()) value = parse_element(std::string(at_, rest).c_str());
    at_ = rest;
    return value;
  }

  [[noreturn]] void fail(const std::string& expected) const {
    const std::string where =
        at_ == end_ ? "the end of the input" : "position " + std::to_string(at_ - begin_ + 1);
    throw Error(Error::kSyntax,
                "invalid input syntax for type vec: expected " + expected + " at " + where,
                "A vec is written like [1,2,3].");
  }

  const char* begin_;
  const char* at_;
  const char* end_;
};

}  // namespace

void check_dims(size_t dims) {
  if (dims == 0) throw Error(Error::kBadData, "vec must have at least 1 dimension");
  if (dims > kMaxDims) {
    throw Error(Error::kPastLimit,
                "vec cannot have more than " + std::to_string(kMaxDims) + " dimensions");
  }
}

void check_same_dims(size_t a, size_t b) {
  if (a != b) {
    throw Error(Error::kBadData,
                "different vec dimensions " + std::to_string(a) + " and " + std::to_string(b));
  }
}

bool all_finite(Floats values) {
  int infinite = 0;  // no early exit, so that the loop is vectorised
  for (const float value : values) infinite |= static_cast<int>(!(std::abs(value) < INFINITY));
  return infinite == 0;
}

void check_finite(Floats values) {
  if (all_finite(values)) return;
  const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  throw Error(Error::kBadData,
              std::string(std::isnan(*bad) ? "NaN" : "infinite value") + " not allowed in vec",
              "The value is element " + std::to_string(bad - values.begin() + 1) + ".");
}

uint16_t narrow_to_half(float value) {
  const int unit = std::max(std::ilogb(value), -14) - 10;
  const float rounded = std::ldexp(std::nearbyint(std::ldexp(value, -unit)), unit);
  const auto bits = std::bit_cast<uint32_t>(rounded * 0x1p-112F);
  return (bits >> 16 & 0x8000U) | (bits >> 13 & 0x7FFFU);
}

float parse_element(const char* digits) {
  errno = 0;
  const float value = std::strtof(digits, nullptr);
  if (errno == ERANGE && std::isinf(value)) {
    throw Error(Error::kOutOfRange,
                "\"" + std::string(digits).substr(0, 64) + "\" is out of range for type vec");
  }
  return value;
}

size_t parse_vector(std::string_view text, float* values) {
  return VectorParser(text).parse(values);
}

double l2_distance(Floats a, Floats b) {
  check_same_dims(a.size(), b.size());
  return std::sqrt(cpu::float64_sums().squared_difference(a.data(), b.data(), a.size()));
}

double l1_distance(Floats a, Floats b) {
  check_same_dims(a.size(), b.size());
  return cpu::float64_sums().absolute_difference(a.data(), b.data(), a.size());
}

double inner_product(Floats a, Floats b) {
  check_same_dims(a.size(), b.size());
  return cpu::float64_sums().dot(a.data(), b.data(), a.size());
}

double cosine_similarity(Floats a, Floats b) {
  check_same_dims(a.size(), b.size());
  const auto [ab, aa, bb] = cpu::float64_sums().products(a.data(), b.data(), a.size());
  return kernels::cosine_of(ab, aa, bb);
}

double distance(Metric metric, Floats a, Floats b) {
  check_same_dims(a.size(), b.size());
  const cpu::Sums& sums = cpu::float64_sums();
  const kernels::MetricTraits traits = kernels::traits_of(metric);
  if (traits.needs_norms) {
    const auto [ab, aa, bb] = sums.products(a.data(), b.data(), a.size());
    return kernels::distance_from(metric, ab, aa, bb);
  }
  return kernels::distance_from(metric, sums.of(traits.summand)(a.data(), b.data(), a.size()), 0,
                                0);
}

double l2_norm(Floats a) {
  return std::sqrt(inner_product(a, a));
}

}  // namespace akin
