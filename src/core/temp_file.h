// Storage for what a job cannot keep in memory. Only the job's own thread may use it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

namespace akin {

/// Its space is given back when it is destroyed.
class TempFile {
 public:
  TempFile() = default;
  TempFile(const TempFile&) = delete;
  TempFile& operator=(const TempFile&) = delete;
  virtual ~TempFile() = default;

  virtual void append(std::span<const std::byte> bytes) = 0;
  virtual void read(uint64_t offset, std::span<std::byte> bytes) const = 0;
};

using MakeTempFile = std::function<std::unique_ptr<TempFile>()>;

}  // namespace akin
