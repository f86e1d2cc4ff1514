// A progress bar on standard error, if that is a terminal.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <string>

#include "kernels/stopwatch.h"
#include "src/load/input.h"

namespace akin::load {

class Progress {
 public:
  Progress(const Input& input, bool quiet)
      : input_(input), shown_(!quiet && isatty(STDERR_FILENO) == 1) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (shown_) std::fputs("\r\033[K", stderr);
  }

  uint64_t rows() const { return rows_; }

  void count_row() {
    ++rows_;
    if (!shown_ || (rows_ > 1 && since_drawn_.ms() < kRedrawMs)) return;
    since_drawn_ = {};
    const double fraction = std::min(1.0, input_.fraction());
    const std::string done(static_cast<size_t>(fraction * kWidth), '#');
    std::fputc('\r', stderr);
    if (input_.is_file())
      std::fprintf(stderr, "[%-*s] %3.0f%%  ", kWidth, done.c_str(), 100 * fraction);
    std::fprintf(stderr, "%" PRIu64 " rows", rows_);
  }

 private:
  static constexpr int kWidth = 40;
  static constexpr double kRedrawMs = 100;

  const Input& input_;
  bool shown_;
  uint64_t rows_ = 0;
  kernels::Stopwatch since_drawn_;
};

}  // namespace akin::load
