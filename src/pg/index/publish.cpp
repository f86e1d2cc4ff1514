#include "src/pg/index/publish.h"

#include "src/pg/boundary.h"
#include "src/pg/index/chain.h"
#include "src/pg/index/space.h"

namespace akin::pg {
namespace {

void free_unused_pages(Relation index, Meta& meta, const Directory& directory) {
  auto& used = *make_owned<std::vector<Extent>>();
  list_chain_pages(index, meta, PageKind::kDirectory, used);
  list_chain_pages(index, meta, PageKind::kTail, used);
  for (const DirectoryEntry& entry : directory) used.push_back({entry.first, entry.pages()});
  free_all_but(index, meta, used);
}

}  // namespace

void Revision::add(const PackedSegment& segment) {
  lock_writers(index_);
  Meta meta = read_meta(index_);
  DirectoryEntry entry = write_pages(index_, meta, segment);
  entry.arranged = 1;
  write_meta(index_, meta);
  unlock_writers(index_);
  keep(entry);
}

void Revision::publish(const std::function<void(Meta&)>& change) {
  lock_writers(index_);
  Meta meta = read_meta(index_);
  read_directory(index_, meta, current_);
  Assert(current_.size() >= replaced_);
  entries_.insert(entries_.end(), current_.begin() + static_cast<ptrdiff_t>(replaced_),
                  current_.end());

  // The directory moves to other pages, since scans may still be reading the old one.
  meta.directory = Chain::empty(meta.directory.stamp + 1);
  append_to_chain(index_, meta, PageKind::kDirectory, std::as_bytes(std::span(entries_)));
  meta.published_at = kUndated;
  free_unused_pages(index_, meta, entries_);
  change(meta);
  write_meta(index_, meta);
  // A scan could begin on the old directory until that write, so the date is taken after it.
  date_retired_pages(meta);
  write_meta(index_, meta);
  unlock_writers(index_);
}

void recover_lost_pages(Relation index) {
  auto& directory = *make_owned<Directory>();
  lock_writers(index);
  Meta meta = read_meta(index);
  read_directory(index, meta, directory);
  const FreePages free = count_free_pages(index, meta);
  BlockNumber known = 1 + meta.directory.pages + meta.tail.pages + free.reusable + free.retired;
  for (const DirectoryEntry& entry : directory) known += entry.pages();
  Assert(known <= meta.allocated);
  if (known < meta.allocated || meta.published_at == kUndated) {
    date_retired_pages(meta);
    free_unused_pages(index, meta, directory);
    write_meta(index, meta);
  }
  unlock_writers(index);
}

}  // namespace akin::pg
