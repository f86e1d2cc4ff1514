#include "src/pg/spool.h"

#include <fcntl.h>

#include <unordered_set>

#include "src/pg/boundary.h"

extern "C" {
#include <commands/tablespace.h>
#include <utils/wait_event.h>
}

namespace akin::pg {
namespace {

/// No growing spool writes less than this at a time, however many there are.
constexpr size_t kSmallBytes = size_t{64} << 10;
/// Writing in pieces that fit the processor's cache is the fastest.
constexpr size_t kWriteBytes = size_t{512} << 10;

size_t held_by_all = 0;
std::unordered_set<Spool*> with_files;

bool all_exceed_work_mem(size_t more = 0) {
  return held_by_all + more >= static_cast<size_t>(work_mem) << 10;
}

class SpoolFile final : public TempFile {
 public:
  explicit SpoolFile(MemoryContext context) : spool_(context) {}
  SpoolFile(const SpoolFile&) = delete;
  SpoolFile& operator=(const SpoolFile&) = delete;
  ~SpoolFile() override {
    spool_.clear();
    spool_.free_buffer();
  }

  void append(protocol::Bytes bytes) override {
    call_server([&] { spool_.append(bytes); });
  }
  void read(uint64_t offset, std::span<std::byte> bytes) const override {
    call_server([&] { spool_.copy(offset, bytes); });
  }

 private:
  Spool spool_;
};

}  // namespace

/// After an error, the server may close a file before it frees the spool, which must then not close
/// it again.
void Spool::release_files(ResourceReleasePhase phase, bool /*commit*/, bool /*top_level*/,
                          void* /*argument*/) {
  if (phase != RESOURCE_RELEASE_BEFORE_LOCKS) return;
  for (auto next = with_files.begin(); next != with_files.end();) {
    Spool* spool = *next++;
    if (spool->owner_ != CurrentResourceOwner) continue;
    spool->file_ = 0;
    spool->clear();
  }
}

std::byte* Spool::extend(size_t bytes) {
  const bool over_budget = held_ >= kSmallBytes && all_exceed_work_mem();
  if (over_budget || (file_ != 0 && held_ >= kWriteBytes)) write_out();
  if (held_ + bytes > capacity_) {
    const size_t capacity = std::max(2 * capacity_, held_ + bytes);
    buffer_ =
        static_cast<std::byte*>(buffer_ == nullptr ? MemoryContextAllocHuge(context_, capacity)
                                                   : repalloc_huge(buffer_, capacity));
    capacity_ = capacity;
  }
  held_by_all += bytes;
  return buffer_ + std::exchange(held_, held_ + bytes);
}

void Spool::append(protocol::Bytes bytes) {
  if (bytes.empty()) return;
  if (file_ == 0 && (held_ + bytes.size() < BLCKSZ || !all_exceed_work_mem(bytes.size()))) {
    std::memcpy(extend(bytes.size()), bytes.data(), bytes.size());
    return;
  }
  write_out();
  free_buffer();
  write(bytes);
}

void Spool::write(protocol::Bytes bytes) {
  if (file_ == 0) {
    static bool registered = false;
    if (!std::exchange(registered, true)) RegisterResourceReleaseCallback(release_files, nullptr);
    PrepareTempTablespaces();
    file_ = OpenTemporaryFile(false);
    owner_ = CurrentResourceOwner;
    with_files.insert(this);
  }
  while (!bytes.empty()) {
    CHECK_FOR_INTERRUPTS();
    // Before PostgreSQL 16, it takes a pointer to bytes that are not const.
    const auto done =
        FileWrite(file_, reinterpret_cast<char*>(const_cast<std::byte*>(bytes.data())),
                  static_cast<int>(std::min(bytes.size(), 16 * kWriteBytes)),
                  static_cast<off_t>(written_), WAIT_EVENT_BUFFILE_WRITE);
    if (done <= 0) {
      ereport(ERROR, errcode_for_file_access(),
              errmsg("could not write to file \"%s\": %m", FilePathName(file_)));
    }
    written_ += done;
    bytes = bytes.subspan(done);
  }
}

void Spool::write_out() {
  write({buffer_, held_});
  held_by_all -= std::exchange(held_, 0);
}

void Spool::finish() {
  if (file_ == 0 && (held_ < BLCKSZ || !all_exceed_work_mem())) return;
  write_out();
  free_buffer();
}

void Spool::free_buffer() {
  Assert(held_ == 0);
  if (std::exchange(capacity_, 0) > 0) pfree(std::exchange(buffer_, nullptr));
}

protocol::Bytes Spool::read(size_t offset, size_t bytes, std::vector<std::byte>& buffer) const {
  Assert(offset + bytes <= (file_ == 0 ? held_ : written_));
  if (file_ == 0) return {buffer_ + offset, bytes};
  if (buffer.size() < bytes) buffer.resize(bytes);
  copy(offset, {buffer.data(), bytes});
  return {buffer.data(), bytes};
}

void Spool::copy(size_t offset, std::span<std::byte> to) const {
  if (file_ == 0) {
    std::memcpy(to.data(), buffer_ + offset, to.size());
    return;
  }
  for (size_t done = 0; done < to.size();) {
    errno = EIO;  // stands for a file that ends too soon
    const auto more =
        FileRead(file_, reinterpret_cast<char*>(&to[done]), static_cast<int>(to.size() - done),
                 static_cast<off_t>(offset + done), WAIT_EVENT_BUFFILE_READ);
    if (more <= 0) {
      ereport(ERROR, errcode_for_file_access(),
              errmsg("could not read file \"%s\": %m", FilePathName(file_)));
    }
    done += more;
  }
}

/// Valid until the server next opens a file.
int Spool::raw_descriptor() const {
  // Asking for its size opens the file, if the server had closed it to spare descriptors.
  if (FileSize(file_) < 0) {
    ereport(ERROR, errcode_for_file_access(),
            errmsg("could not open file \"%s\": %m", FilePathName(file_)));
  }
  return FileGetRawDesc(file_);
}

protocol::Bytes Spool::contents() {
  if (file_ == 0) return {buffer_, held_};
  put_away();
  finish();
  const int file = raw_descriptor();
  mapping_ = protocol::map_file(file, written_);
  return {mapping_.get(), written_};
}

protocol::Attachment Spool::attachment() {
  const protocol::Bytes bytes = contents();
  if (file_ == 0) return {bytes};
  const int copy = fcntl(raw_descriptor(), F_DUPFD_CLOEXEC, 0);
  if (copy < 0) {
    ereport(ERROR, errcode_for_file_access(),
            errmsg("could not open file \"%s\": %m", FilePathName(file_)));
  }
  descriptor_ = protocol::Descriptor(copy);
  ReserveExternalFD();
  return {bytes, copy};
}

void Spool::put_away() {
  mapping_.reset();
  if (descriptor_) ReleaseExternalFD();
  descriptor_ = protocol::Descriptor();
}

void Spool::clear() {
  put_away();
  with_files.erase(this);
  if (file_ != 0) FileClose(std::exchange(file_, 0));
  written_ = 0;
  held_by_all -= std::exchange(held_, 0);
}

MakeTempFile temp_files_in(MemoryContext context) {
  return [context] { return std::make_unique<SpoolFile>(context); };
}

}  // namespace akin::pg
