// A file or standard input, plain or gzipped.
//
// It calls zlib's inflate, because gzread ignores whatever follows a gzip member, and in some
// releases does not report a stream that is cut off.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace akin::load {

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

class Input {
 public:
  explicit Input(const std::string& path);
  /// Plain data of this size, from the file's current position.
  Input(File file, uint64_t size);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input() { inflateEnd(&stream_); }

  /// Fewer than `bytes` only at the end. Damage throws, after what precedes it has been returned.
  size_t read(void* to, size_t bytes);
  /// The next part, which lasts until the next call; empty at the end.
  std::string_view chunk();

  /// Whether it can be opened and read again.
  bool is_file() const { return size_ != 0; }
  /// How much of a file has been read, from 0 to 1.
  double fraction() const;

 private:
  bool has_stored_bytes();
  bool begin_member();
  std::string_view inflate_chunk();

  File file_{nullptr, std::fclose};
  uint64_t size_ = 0;
  uint64_t offset_ = 0;
  std::vector<char> stored_;
  std::string_view unused_;  // of stored_
  std::string_view unread_;  // of the last chunk

  bool gzipped_ = false;
  bool in_member_ = false;
  z_stream stream_ = {};
  gz_header header_ = {};
  Bytef subfield_[2] = {};  // the name of the first extra field in the member's header
  std::vector<char> inflated_;
};

}  // namespace akin::load
