// Bytes that are appended and then read in place. Once all of a backend's spools together pass
// work_mem, they move to temporary files, which the kernel pages in and out as memory allows.
//
// A query may have any number of spools, so their files are the server's virtual ones. Only
// attachment() holds a real descriptor.
#pragma once

#include "src/core/temp_file.h"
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
  explicit Spool(MemoryContext context) : context_(context) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool() { clear(); }

  /// Room for the caller to fill before the next call.
  std::byte* extend(size_t bytes);
  /// For large pieces. Once they go to a file, it keeps no memory, and needs no finish().
  void append(protocol::Bytes bytes);
  size_t size() const { return written_ + held_; }

  /// For a spool that will not grow for a while. It keeps its memory only within work_mem.
  void finish();

  /// Some of the bytes, after finish(). Those in a file are read into `buffer`, which grows to fit.
  protocol::Bytes read(size_t offset, size_t bytes, std::vector<std::byte>& buffer) const;
  void copy(size_t offset, std::span<std::byte> to) const;

  /// All the bytes, aligned to eight. They last until any other call.
  protocol::Bytes contents();
  /// The same, with their file if they have one, for the engine to map.
  protocol::Attachment attachment();
  /// Gives back the mapping and the descriptor that those two take.
  void put_away();

  /// It keeps its memory for what comes next, unless free_buffer() follows.
  void clear();
  void free_buffer();

 private:
  static void release_files(ResourceReleasePhase phase, bool commit, bool top_level,
                            void* argument);
  void write(protocol::Bytes bytes);
  void write_out();
  int raw_descriptor() const;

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

/// Spools for code that has destructors to run. They must not outlive the context.
MakeTempFile temp_files_in(MemoryContext context);

}  // namespace akin::pg
