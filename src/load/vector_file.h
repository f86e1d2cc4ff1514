// The rows of a NumPy .npy file, or of an .fvecs file.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace akin::load {

class VectorReader {
 public:
  /// Fills as much of its buffer as it can, and returns how much.
  using Read = std::function<size_t(void* to, size_t bytes)>;

  VectorReader(bool npy, Read read);

  /// The next vector, which lasts until the next call; empty at the end. An Error gets "row N: "
  /// before its message, counting from 0 as NumPy does.
  std::span<const float> next();

 private:
  void read_npy_header();
  bool read_row();
  void read_exactly(void* to, size_t bytes);

  bool npy_;
  Read read_;
  uint64_t row_ = 0;
  uint64_t rows_ = 0;  // in an .npy
  float (*convert_)(const char*);
  size_t element_bytes_ = sizeof(float);
  bool swapped_ = false;
  std::vector<char> raw_;  // one row, or all of an array that is stored by columns
  bool by_columns_ = false;
  std::vector<float> values_;
};

}  // namespace akin::load
