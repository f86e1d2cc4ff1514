#include "src/pg/index/revision.h"

#include "src/pg/index/tail.h"
#include "src/pg/worker/attached_cache.h"

namespace akin::pg {
namespace {

/// The tail is given back the pages that it used, and a few more.
constexpr size_t kExtraSparePages = 4;
/// It is also given this share of the free pages. Otherwise each burst of inserts would extend the
/// file, however much of that was free.
constexpr size_t kSpareShareOfFree = 4;
/// With the longest tail, these fill the metapage.
constexpr size_t kMostSparePages = kMostListedPages / 2;

}  // namespace

/// On a tuple, since the holder of a page's lock may take no other but for extension.
UpkeepLock::UpkeepLock(Relation index, bool waits) {
  const LockRelId id = index->rd_lockInfo.lockRelId;
  SET_LOCKTAG_TUPLE(tag_, id.dbId, id.relId, kMetaBlock, 1);
  call_server([&] {
    is_held_ = LockAcquire(&tag_, ExclusiveLock, false, !waits) != LOCKACQUIRE_NOT_AVAIL;
  });
}

/// After an error, the abort releases it.
UpkeepLock::~UpkeepLock() {
  if (is_held_ && std::uncaught_exceptions() == exceptions_)
    LockRelease(&tag_, ExclusiveLock, false);
}

Revision::Revision(Relation index)
    : index_(index),
      version_(read_version(index)),
      quantisers_(version_.meta.manifest.quantisers),
      purge_credit_(version_.meta.purge_credit) {
  // Inserts extend the file and list the new page under this lock, so the two agree.
  BlockNumber blocks = 0;
  {
    const Metapage meta(index, BUFFER_LOCK_SHARE);
    version_.meta = meta.copy();
    call_server([&] { blocks = RelationGetNumberOfBlocks(index); });
  }
  Assert(version_.meta.manifest == version_.log->place);
  std::vector<Extent> used;
  for (const std::span list :
       {std::span<const BlockNumber>(version_.meta.tail),
        std::span<const BlockNumber>(version_.meta.spare), std::span(version_.log->blocks)}) {
    for (const BlockNumber block : list) append_block(used, block);
  }
  for (const Manifest::Entry& entry : manifest().segments())
    used.append_range(entry.pages->extents());
  space_.emplace(blocks, std::move(used));
}

/// Takes spare pages from the tail, sooner than extend the file.
void Revision::make_room(size_t pages) {
  if (space_->pages() >= pages || version_.meta.spare.size() <= kExtraSparePages) return;
  Metapage page(index_, BUFFER_LOCK_EXCLUSIVE);
  Meta meta = page.copy();
  const size_t before = meta.spare.size();
  for (; space_->pages() < pages && meta.spare.size() > kExtraSparePages; meta.spare.pop_back())
    space_->add(meta.spare.back());
  if (meta.spare.size() < before) page.write(meta);
  version_.meta.spare = std::move(meta.spare);
}

void Revision::add(const PackedSegment& segment) {
  make_room(SegmentPages::pages_for(SegmentHead(segment.bytes.data()).header()));
  changes_.add(SegmentPages::write(index_, *space_, segment));
  added_rows_ += segment.labels.size();
}

void Revision::remove(uint32 number) {
  changes_.remove(removed_.emplace_back(manifest().segments()[number].pages->id()));
}

void Revision::set_dead(uint32 number, uint32 rows) {
  const Manifest::Entry& entry = manifest().segments()[number];
  if (entry.dead != rows) changes_.set_dead(entry.pages->id(), rows);
}

void Revision::add_quantiser(Shape shape, Bytes quantiser) {
  changes_.add_quantiser(shape, ++quantisers_, quantiser);
}

void Revision::set_calibration(const Calibration& calibration) {
  changes_.set_calibration(calibration);
}

void Revision::restock_spare_pages(Meta& meta) {
  meta.spare.append_range(std::span(meta.tail).first(sealed_pages_));
  meta.tail.erase(meta.tail.begin(), meta.tail.begin() + sealed_pages_);
  meta.first_serial += sealed_pages_;
  meta.closed_pages -= sealed_pages_;
  const size_t wanted =
      std::min(std::max(sealed_pages_ > 0 ? sealed_pages_ + kExtraSparePages : meta.spare.size(),
                        (space_->pages() + meta.spare.size()) / kSpareShareOfFree),
               kMostSparePages);
  if (meta.spare.size() < wanted && space_->pages() > 0) {
    const std::vector<BlockNumber> blocks =
        space_->take(std::min<size_t>(wanted - meta.spare.size(), space_->pages()));
    // A crash can leave pages that no WAL mentions, and that a standby's file therefore lacks.
    LockedPage::write(index_, std::ranges::max(blocks), stamp_of(PageKind::kSpare, 0), {});
    meta.spare.append_range(blocks);
  }
  meta.spare.resize(std::min(meta.spare.size(), wanted));
}

void Revision::publish() {
  LogPlace place = write_changes(index_, *space_, *version_.log, changes_);
  place.quantisers = quantisers_;
  {
    Metapage page(index_, BUFFER_LOCK_EXCLUSIVE);
    Meta meta = page.copy();
    meta.manifest = place;
    meta.purge_credit = purge_credit_;
    meta.due_rows = due_rows_for(manifest().rows() + added_rows_);
    restock_spare_pages(meta);
    page.write(meta);
  }
  std::ranges::for_each(removed_, forget_segment);
}

}  // namespace akin::pg
