// A value as segments take it, and what decides which values may share a segment.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "src/core/dense/vector.h"

namespace akin {

using Bytes = std::span<const std::byte>;

/// Each kind has a codec (codec.h). The numbers are stored in indexes.
enum class Kind : uint16_t { kNull, kDense, kSequence, kLongSequence };

/// A segment holds rows of one shape, and a search scores rows of one shape.
struct Shape {
  Kind kind = Kind::kNull;
  uint16_t dims = 0;  ///< for the kinds whose rows compare only at equal dimensions

  static constexpr Shape dense(size_t dims) { return {Kind::kDense, static_cast<uint16_t>(dims)}; }

  auto operator<=>(const Shape&) const = default;
};

inline constexpr Shape kNullShape{};
inline constexpr Shape kSequenceShape{Kind::kSequence};
inline constexpr Shape kLongSequenceShape{Kind::kLongSequence};

/// A longer sequence is of Kind::kLongSequence. It has no data, and is aligned by itself.
inline constexpr size_t kMaxPackedLength = 64000;

struct Row {
  Shape shape = kNullShape;
  Bytes data = {};  ///< float32 values, or letters

  static Row of(Floats values) {
    return {values.empty() ? kNullShape : Shape::dense(values.size()), std::as_bytes(values)};
  }
  Floats floats() const {
    return {reinterpret_cast<const float*>(data.data()), data.size() / sizeof(float)};
  }
  std::string_view letters() const {
    return {reinterpret_cast<const char*>(data.data()), data.size()};
  }
};

/// A copy of a row.
struct OwnedRow {
  OwnedRow() = default;
  explicit OwnedRow(const Row& row) : shape(row.shape), data(row.data.begin(), row.data.end()) {}
  explicit OwnedRow(Floats values) : OwnedRow(Row::of(values)) {}

  Shape shape = kNullShape;
  std::vector<std::byte> data;

  Floats floats() const { return Row{shape, data}.floats(); }
  bool operator==(const OwnedRow&) const = default;
  static void fields(auto& self, auto& visit) { visit(self.shape, self.data); }
};

}  // namespace akin
