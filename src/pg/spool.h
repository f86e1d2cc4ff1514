// Bytes that are appended and then read in place. Once all of a backend's spools together pass
// work_mem, they move to temporary files, which the kernel pages in and out as memory allows.
#pragma once

#include "src/pg/server.h"
#include "src/protocol/channel.h"

extern "C" {
#include <storage/fd.h>
#include <utils/resowner.h>
}

namespace akin::pg {

class Spool {
 public:
  /// Its memory is that of the current context, where a hash aggregate counts it. The spool must
  /// not outlive that context.
  Spool() = default;
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool() { clear(); }

  /// Room for the caller to fill before the next call.
  std::byte* extend(size_t bytes);
  size_t size() const { return written_ + held_; }

  /// All the bytes, aligned to eight. They last until any other call.
  protocol::Attachment contents();
  /// Gives back the descriptor and the mapping that contents() takes.
  void put_away();
  /// The bytes stay readable, but can no longer be passed as a file.
  void keep_only_the_mapping() { descriptor_ = protocol::Descriptor(); }

  void clear();

 private:
  static void release_files(ResourceReleasePhase phase, bool commit, bool top_level,
                            void* argument);
  void write_out();

  MemoryContext context_ = CurrentMemoryContext;
  std::byte* buffer_ = nullptr;
  size_t capacity_ = 0;
  size_t held_ = 0;

  File file_ = 0;
  ResourceOwner owner_ = nullptr;
  size_t written_ = 0;
  protocol::Descriptor descriptor_;
  protocol::Storage mapping_;
};

}  // namespace akin::pg
