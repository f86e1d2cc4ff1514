#include "src/load/spool.h"

#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "src/core/error.h"

namespace akin::load {
namespace {

[[noreturn]] void fail(const std::string& reason) {
  throw Error(Error::kBadParameter, "could not write a temporary file: " + reason,
              "Vectors from a pipe need room in TMPDIR.");
}

}  // namespace

Spool::Spool() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "akin-load.XXXXXX";
  if (error) fail(error.message());
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) fail(std::strerror(errno));
  unlink(path.c_str());
  file_.reset(fdopen(descriptor, "w+b"));
  if (!file_) fail(std::strerror(errno));
}

void Spool::add(std::span<const float> values) {
  const auto dims = static_cast<uint32_t>(values.size());
  if (std::fwrite(&dims, sizeof dims, 1, file_.get()) != 1 ||
      std::fwrite(values.data(), values.size_bytes(), 1, file_.get()) != 1) {
    fail(std::strerror(errno));
  }
  bytes_ += sizeof dims + values.size_bytes();
}

Input Spool::read_back() {
  if (std::fseek(file_.get(), 0, SEEK_SET) != 0) fail(std::strerror(errno));
  return {std::move(file_), bytes_};
}

}  // namespace akin::load
