#include "src/load/vector_file.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <regex>

#include "src/core/dense/vector.h"
#include "src/core/error.h"

namespace akin::load {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kMaxHeaderBytes = 4096;

template <class Number>
float convert(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return static_cast<float>(number);
}

float convert_half(const char* bytes) {
  const auto half = static_cast<uint16_t>(convert<uint16_t>(bytes));
  if ((half & 0x7C00) == 0x7C00) return (half & 0x3FF) != 0 ? NAN : INFINITY;
  return widen_half(half);
}

constexpr std::pair<std::string_view, float (*)(const char*)> kTypes[] = {
    {"f2", convert_half},      {"f4", convert<float>},    {"f8", convert<double>},
    {"i1", convert<int8_t>},   {"i2", convert<int16_t>},  {"i4", convert<int32_t>},
    {"i8", convert<int64_t>},  {"u1", convert<uint8_t>},  {"u2", convert<uint16_t>},
    {"u4", convert<uint32_t>}, {"u8", convert<uint64_t>}, {"b1", convert<uint8_t>}};

[[noreturn]] void fail(const std::string& message) {
  throw Error(Error::kBadData, message);
}

}  // namespace

VectorReader::VectorReader(bool npy, Read read)
    : npy_(npy), read_(std::move(read)), convert_(convert<float>) {
  if (npy_) read_npy_header();
}

void VectorReader::read_exactly(void* to, size_t bytes) {
  if (read_(to, bytes) != bytes) fail("the file is cut off");
}

void VectorReader::read_npy_header() {
  char magic[8] = {};
  read_(magic, sizeof magic);
  if (!std::string_view(magic, sizeof magic).starts_with("\x93NUMPY")) {
    fail("this is not an .npy file, as numpy.save writes");
  }
  uint32_t length = 0;
  read_exactly(&length, magic[6] == 1 ? 2 : 4);
  if (length > kMaxHeaderBytes) fail("the .npy header is too long");
  std::string header(length, ' ');
  read_exactly(header.data(), length);

  static const std::regex kType(R"(descr['"]: *['"]([<>|=])(\w\d)['"])");
  static const std::regex kShape(R"(shape['"]: *\( *(?:(\d{1,12})L?, *)?(\d{1,12})L?,? *\))");
  static const std::regex kFortran(R"(fortran_order['"]: *(True|False))");
  std::smatch match;
  const auto* type =
      std::regex_search(header, match, kType)
          ? std::ranges::find_if(kTypes,
                                 [&](const auto& known) { return known.first == match.str(2); })
          : std::end(kTypes);
  if (type == std::end(kTypes)) fail("the array must hold plain floats or integers");
  convert_ = type->second;
  element_bytes_ = type->first[1] - '0';
  swapped_ = match[1] == ">";
  if (!std::regex_search(header, match, kShape)) fail("the array must have one or two dimensions");
  rows_ = match[1].matched ? std::stoull(match[1]) : 1;
  check_dims(std::stoull(match[2]));
  values_.resize(std::stoull(match[2]));

  if (!std::regex_search(header, match, kFortran)) fail("the .npy header does not give the order");
  by_columns_ = match[1] == "True";
  // It grows as the data arrives, whatever size the header claims.
  for (const size_t all = by_columns_ ? rows_ * values_.size() * element_bytes_ : 0;
       raw_.size() < all;) {
    const size_t more = std::min(all - raw_.size(), size_t{1} << 20);
    raw_.resize(raw_.size() + more);
    read_exactly(&raw_[raw_.size() - more], more);
  }
}

bool VectorReader::read_row() {
  uint32_t dims = 0;
  if (npy_ && row_ == rows_) {
    if (read_(&dims, 1) != 0) fail("there is more data after the array");
    return false;
  }
  if (!npy_) {
    const size_t bytes = read_(&dims, sizeof dims);
    if (bytes == 0) return false;
    if (bytes < sizeof dims) fail("the file is cut off");
    check_dims(dims);
    values_.resize(dims);
  }
  if (!by_columns_ && !swapped_ && convert_ == convert<float>) {
    read_exactly(values_.data(), values_.size() * sizeof(float));
    check_finite(values_);
    return true;
  }
  if (!by_columns_) {
    raw_.resize(values_.size() * element_bytes_);
    read_exactly(raw_.data(), raw_.size());
  }
  for (size_t i = 0; i < values_.size(); ++i) {
    char* element = &raw_[(by_columns_ ? i * rows_ + row_ : i) * element_bytes_];
    if (swapped_) std::reverse(element, element + element_bytes_);
    values_[i] = convert_(element);
  }
  check_finite(values_);
  return true;
}

std::span<const float> VectorReader::next() {
  try {
    if (!read_row()) return {};
  } catch (const Error& error) {
    throw Error(error.kind(), "row " + std::to_string(row_) + ": " + error.what(), error.detail());
  }
  ++row_;
  return values_;
}

}  // namespace akin::load
