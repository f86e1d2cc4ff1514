// The vectors of a pipe, kept as .fvecs in a temporary file so that they can be read again.
#pragma once

#include <span>

#include "src/load/input.h"

namespace akin::load {

class Spool {
 public:
  /// The file is in TMPDIR. It has no name, so it goes however the program ends.
  Spool();

  void add(std::span<const float> values);
  /// Hands the file over.
  Input read_back();

 private:
  File file_{nullptr, std::fclose};
  uint64_t bytes_ = 0;
};

}  // namespace akin::load
