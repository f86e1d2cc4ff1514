#include "src/load/input.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <utility>

#include "src/core/error.h"

namespace akin::load {
namespace {

constexpr unsigned kChunkBytes = 1 << 18;
constexpr std::string_view kGzipMagic = "\x1F\x8B";
/// Tapes pad a file with zeros, and scripts that join files add line breaks.
constexpr std::string_view kPadding("\0\r\n", 3);
/// Tells inflate to expect gzip's header and trailer.
constexpr int kGzipWindowBits = MAX_WBITS + 16;

[[noreturn]] void fail(const std::string& message, const char* detail = "") {
  throw Error(Error::kBadData, message, detail);
}

}  // namespace

Input::Input(const std::string& path) : stored_(kChunkBytes), inflated_(kChunkBytes) {
  file_.reset(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rb"));
  if (!file_) throw Error(Error::kBadParameter, std::strerror(errno));
  if (path != "-" && std::filesystem::is_regular_file(path))
    size_ = std::filesystem::file_size(path);
  if (!has_stored_bytes() && path.ends_with("gz")) fail("the gzip data is cut off", "It is empty.");
  gzipped_ = unused_.starts_with(kGzipMagic);
  if (gzipped_ && inflateInit2(&stream_, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
}

Input::Input(File file, uint64_t size)
    : file_(std::move(file)), size_(size), stored_(kChunkBytes) {}

/// Reads more of the file if need be.
bool Input::has_stored_bytes() {
  if (!unused_.empty()) return true;
  unused_ = {stored_.data(), std::fread(stored_.data(), 1, stored_.size(), file_.get())};
  if (std::ferror(file_.get()) != 0) fail(std::strerror(errno));
  offset_ += unused_.size();
  return !unused_.empty();
}

/// False at the end of the file.
bool Input::begin_member() {
  while (has_stored_bytes() && kPadding.find(unused_.front()) != std::string_view::npos)
    unused_.remove_prefix(1);
  if (unused_.empty()) {
    // bgzip writes a member at a time, so an empty last one is the only sign that it finished.
    if (subfield_[0] == 'B' && subfield_[1] == 'C' && stream_.total_out != 0)
      fail("the gzip data is cut off", "It lacks the empty block with which bgzip ends a file.");
    return false;
  }
  if (unused_.front() != kGzipMagic.front()) {
    fail("there is other data after the gzip data",
         "Give compressed and plain parts as separate files.");
  }
  inflateReset(&stream_);
  subfield_[0] = 0;
  header_.extra = subfield_;
  header_.extra_max = sizeof subfield_;
  inflateGetHeader(&stream_, &header_);
  return in_member_ = true;
}

std::string_view Input::inflate_chunk() {
  while (in_member_ || begin_member()) {
    // inflate may hold output back, so it is called even if the file has ended.
    has_stored_bytes();
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(unused_.data()));
    stream_.avail_in = unused_.size();
    stream_.next_out = reinterpret_cast<Bytef*>(inflated_.data());
    stream_.avail_out = inflated_.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    unused_.remove_prefix(unused_.size() - stream_.avail_in);
    in_member_ = status != Z_STREAM_END;
    // After an error, the next call fails in the same way.
    if (const size_t bytes = inflated_.size() - stream_.avail_out) return {inflated_.data(), bytes};
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_BUF_ERROR) fail("the gzip data is cut off");
    if (status != Z_OK && status != Z_STREAM_END) fail("the gzip data is damaged");
  }
  return {};
}

std::string_view Input::chunk() {
  if (!unread_.empty()) return std::exchange(unread_, {});
  if (gzipped_) return inflate_chunk();
  has_stored_bytes();
  return std::exchange(unused_, {});
}

size_t Input::read(void* to, size_t bytes) {
  size_t done = 0;
  while (done < bytes && !(unread_ = chunk()).empty()) {
    const size_t copied = unread_.copy(static_cast<char*>(to) + done, bytes - done);
    unread_.remove_prefix(copied);
    done += copied;
  }
  return done;
}

double Input::fraction() const {
  return is_file() ? static_cast<double>(offset_) / static_cast<double>(size_) : 0;
}

}  // namespace akin::load
