// A file or standard input, plain or gzipped.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace akin::load {

class Input {
 public:
  explicit Input(const std::string& path);

  /// Fewer than `bytes` only at the end. Damage throws, after what precedes it has been returned.
  size_t read(void* to, size_t bytes);
  /// The next part, which lasts until the next call; empty at the end.
  std::string_view chunk();

  /// Whether it can be opened and read again.
  bool is_file() const { return size_ != 0; }
  /// How much of a file has been read, from 0 to 1.
  double fraction() const;

 private:
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_{nullptr, gzclose};
  uint64_t size_ = 0;
  std::vector<char> chunk_;
};

}  // namespace akin::load
