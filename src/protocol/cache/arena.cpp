#include "src/protocol/cache/arena.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <system_error>

namespace akin::protocol {
namespace {

/// "Akin" and a version, which changes with the layout so that other builds refuse the file.
constexpr uint64_t kMagic = 0x6E696B41'00000001;

void require(bool condition, const char* action) {
  if (!condition)
    throw std::system_error(errno, std::generic_category(),
                            std::string("could not ") + action + " the segment cache");
}

size_t whole_huge_pages(size_t bytes) {
  return (bytes + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
}

/// Where the flags of the huge pages start, after the bits of the pages.
size_t huge_flags_offset(uint64_t file_bytes) {
  return sizeof(EngineArea) + sizeof(CacheTable) + file_bytes / page_bytes / CHAR_BIT;
}

size_t table_bytes_of(uint64_t file_bytes) {
  return whole_huge_pages(huge_flags_offset(file_bytes) + file_bytes / kHugePageBytes);
}

}  // namespace

const size_t page_bytes = sysconf(_SC_PAGESIZE);

Tick current_tick() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

Descriptor Arena::create(uint64_t address_space) {
  const uint64_t bytes = whole_huge_pages(address_space) + table_bytes_of(2 * address_space);
  const size_t table_bytes = table_bytes_of(bytes);
  Descriptor file(memfd_create("akin-cache", MFD_CLOEXEC));
  // The table is allocated now, since a page that cannot be had later would raise SIGBUS.
  require(file && ftruncate(file.get(), bytes) == 0 &&
              fallocate(file.get(), 0, 0, table_bytes) == 0 &&
              pwrite(file.get(), &kMagic, sizeof kMagic, sizeof(EngineArea)) > 0,
          "create");
  const Arena arena(file.get(), Role::kServer);
  arena.table().free_space.release(table_bytes, bytes - table_bytes);
  // A fault maps neighbouring pages too, but only those that have been written.
  for (auto& bucket : arena.table().buckets) bucket[0] = 0;
  return file;
}

Arena::Arena(int file, Role role) {
  struct stat status = {};
  uint64_t magic = 0;
  errno = EINVAL;
  require(fstat(file, &status) == 0 && pread(file, &magic, sizeof magic, sizeof(EngineArea)) > 0 &&
              magic == kMagic,
          "recognise");
  const size_t bytes = status.st_size;
  table_bytes_ = table_bytes_of(bytes);

  // A huge page can be mapped only where its address is aligned as its offset is.
  const size_t reserved = bytes + kHugePageBytes;
  void* range = mmap(nullptr, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(range != MAP_FAILED, "map");
  mapping_ = {static_cast<std::byte*>(range), [reserved](std::byte* p) { munmap(p, reserved); }};
  base_ = reinterpret_cast<std::byte*>(whole_huge_pages(reinterpret_cast<uintptr_t>(range)));
  require(mmap(base_, bytes, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED &&
              mprotect(base_, role == Role::kEngine ? sizeof(EngineArea) : table_bytes_,
                       PROT_READ | PROT_WRITE) == 0,
          "map");
  huge_ = reinterpret_cast<std::atomic<bool>*>(base_ + huge_flags_offset(bytes));
  madvise(range, reserved, MADV_DONTDUMP);  // a core dump would fill every hole
}

}  // namespace akin::protocol
