#include "src/load/input.h"

#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "src/core/error.h"

namespace akin::load {
namespace {
constexpr unsigned kChunkBytes = 1 << 18;
}

Input::Input(const std::string& path) : chunk_(kChunkBytes) {
  file_.reset(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rb"));
  if (!file_) throw Error(Error::kBadParameter, std::strerror(errno));
  gzbuffer(file_.get(), kChunkBytes);
  if (path != "-" && std::filesystem::is_regular_file(path))
    size_ = std::filesystem::file_size(path);
}

size_t Input::read(void* to, size_t bytes) {
  const size_t done = gzfread(to, 1, bytes, file_.get());
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) throw Error(Error::kBadData, std::strerror(errno));
  if (status != Z_OK && done == 0) {
    throw Error(Error::kBadData,
                status == Z_BUF_ERROR ? "the gzip data is cut off" : "the gzip data is damaged");
  }
  return done;
}

std::string_view Input::chunk() {
  return {chunk_.data(), read(chunk_.data(), chunk_.size())};
}

double Input::fraction() const {
  return is_file() ? static_cast<double>(gzoffset(file_.get())) / static_cast<double>(size_) : 0;
}

}  // namespace akin::load
