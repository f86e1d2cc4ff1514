#include "src/pg/index/tail.h"

#include "src/core/segment/codec.h"

namespace akin::pg {
namespace {

/// So many writers can each have a page to themselves.
constexpr size_t kOpenPages = 4;
/// Every query reads the whole tail, and every seal adds a segment. These keep both costs at a few
/// hundredths of a search.
constexpr uint64 kTailShare = 64;
constexpr uint64 kFewestDueRows = 128;
constexpr uint64 kMostDueRows = 512;
constexpr size_t kFewestDuePages = 4;
constexpr size_t kMostDuePages = 256;
/// If the first call for a seal is not heard, it is repeated after so many more pages.
constexpr size_t kReminderPages = 8;
/// A worker starts in less time than the tail takes to grow so many times as long as is due.
constexpr size_t kOverdueFactor = 4;
/// Past this backlog, inserts wait. The rest of the metapage lists spare pages.
constexpr size_t kMostTailPages = kMostListedPages / 2;

constexpr size_t kMostFragmentBytes = kPageCapacity - sizeof(TailRecord);

size_t record_bytes(size_t data_bytes) {
  return sizeof(TailRecord) + TYPEALIGN(4, data_bytes);
}

/// A row as it is to be stored.
struct Entry {
  TailRecord record;
  Bytes data;

  /// Writes the record with as much of the data from `first` on as a page holds. Returns its
  /// length.
  size_t put(std::byte* to, size_t first = 0) const {
    const Bytes part = data.subspan(first, std::min(data.size() - first, kMostFragmentBytes));
    auto* copy = new (to) TailRecord(record);
    copy->bytes = part.size();
    copy->continues = first + part.size() < data.size();
    std::fill(std::ranges::copy(part, to + sizeof record).out, to + record_bytes(part.size()),
              std::byte{0});
    return record_bytes(part.size());
  }
};

/// Tries the open pages from the oldest, and waits only for that one. It returns false only if that
/// is full, so a new page leaves no room behind.
bool append_to_open_page(Relation index, const Metapage& meta, const Entry& entry) {
  const MetaHeader& header = meta.header();
  const size_t bytes = record_bytes(entry.data.size());
  const size_t oldest = std::max<size_t>(
      header.closed_pages, header.tail_pages - std::min<size_t>(header.tail_pages, kOpenPages));
  const auto append = [&](size_t i, LockedPage& page) {
    const size_t used = page.contents().size();
    if (used + bytes > kPageCapacity) return false;
    if (!page.has_stamp(stamp_of(PageKind::kTail, header.first_serial + i), Access::kWrite))
      report_damage(index, page.block());
    page.edit(used + bytes, [&](std::byte* contents) { entry.put(contents + used); });
    return true;
  };
  bool oldest_is_busy = false;
  for (size_t i = oldest; i < header.tail_pages && bytes <= kPageCapacity; ++i) {
    std::optional<LockedPage> page = LockedPage::try_lock(index, meta.tail()[i]);
    if (page && append(i, *page)) return true;
    oldest_is_busy |= !page && i == oldest;
  }
  if (!oldest_is_busy) return false;
  LockedPage page(index, meta.tail()[oldest], BUFFER_LOCK_EXCLUSIVE);
  return append(oldest, page);
}

Appended append_to_new_pages(Relation index, Metapage& page, const Entry& entry) {
  Meta meta = page.copy();
  const size_t pages =
      std::max<size_t>(1, kernels::groups_for(entry.data.size(), kMostFragmentBytes));
  if (meta.tail.size() + pages > kMostTailPages) return Appended::kNoRoom;
  for (size_t i = 0; i < pages; ++i) {
    alignas(TailRecord) std::byte contents[kPageCapacity];
    const size_t length = entry.put(contents, i * kMostFragmentBytes);
    const BlockNumber block = meta.spare.empty() ? P_NEW : meta.spare.front();
    if (!meta.spare.empty()) meta.spare.erase(meta.spare.begin());
    meta.tail.push_back(
        LockedPage::write(index, block, meta.tail_stamp(meta.tail.size()), {contents, length}));
  }
  const size_t open = meta.tail.size() - meta.closed_pages;
  const size_t due = std::clamp(std::max<size_t>(meta.due_rows, kFewestDueRows) *
                                    record_bytes(entry.data.size()) / kPageCapacity,
                                kFewestDuePages, kMostDuePages);
  const bool calls = meta.is_due == 0 ? open > due : open % kReminderPages < pages;
  meta.is_due |= open > due ? 1 : 0;
  page.write(meta);
  if (!calls) return Appended::kYes;
  return open > kOverdueFactor * due ? Appended::kYesAndOverdue : Appended::kYesAndDue;
}

/// Calls visit(record, data) for each record of a page, which it checks.
template <class Visit>
void for_each_record(Relation index, const LockedPage& page, Visit visit) {
  for (Bytes rest = page.contents(); !rest.empty();) {
    const auto& record = *reinterpret_cast<const TailRecord*>(rest.data());
    if (rest.size() < sizeof record || rest.size() < record_bytes(record.bytes))
      report_damage(index, page.block());
    visit(record, rest.subspan(sizeof record, record.bytes));
    rest = rest.subspan(record_bytes(record.bytes));
  }
}

}  // namespace

uint16 due_rows_for(uint64 rows) {
  return std::clamp(rows / kTailShare, kFewestDueRows, kMostDueRows);
}

Appended append_to_tail(Relation index, const ItemPointerData& tid, const Row& row) {
  std::vector<std::byte> codes;
  std::shared_ptr<const LoggedManifest> encoded_by;
  Entry entry{{tid, 0, 0, row.shape, 0}, row.data};
  // Whether the row is encoded as it would be now. The metapage's lock then keeps it so.
  const auto is_current = [&](const Metapage& meta) {
    const std::shared_ptr log = manifest_with_quantisers_of(index, meta.header().manifest);
    if (log == nullptr || log == encoded_by) return log != nullptr;
    const Manifest::TaggedQuantiser* quantiser = log->manifest.latest_quantiser(row.shape);
    const bool encoded =
        quantiser != nullptr && codec_of(row.shape).encode(*quantiser->bytes, row, codes);
    entry.record.quantiser = encoded ? quantiser->tag : 0;
    entry.data = encoded ? codes : row.data;
    encoded_by = log;
    return true;
  };
  for (;; read_version(index)) {
    {
      const Metapage meta(index, BUFFER_LOCK_SHARE);
      if (!is_current(meta)) continue;
      if (append_to_open_page(index, meta, entry)) return Appended::kYes;
    }
    Metapage meta(index, BUFFER_LOCK_EXCLUSIVE);
    if (!is_current(meta)) continue;
    // Another writer may have added a page meanwhile.
    if (append_to_open_page(index, meta, entry)) return Appended::kYes;
    return append_to_new_pages(index, meta, entry);
  }
}

bool Tail::read(Relation index, const IndexVersion& version, size_t pages, Access access,
                TailConsumer* consumer) {
  const Meta& meta = version.meta;
  rows_.clear();
  if (consumer != nullptr) consumer->restart();
  data_ = std::make_unique_for_overwrite<std::byte[]>(pages * kPageCapacity);
  std::byte* start = data_.get();  // of the row in hand
  size_t length = 0;
  for (size_t i = 0; i < pages; ++i) {
    const std::optional<LockedPage> page =
        LockedPage::find(index, meta.tail[i], meta.tail_stamp(i), access);
    if (!page) {
      if (read_meta(index).first_serial <= meta.first_serial + i)
        report_damage(index, meta.tail[i]);
      return false;
    }
    const size_t first_row = rows_.size();
    std::byte* const first_byte = start;
    for_each_record(index, *page, [&](const TailRecord& record, Bytes data) {
      length = std::ranges::copy(data, start + length).out - start;
      if (record.continues) return;
      const Bytes whole(start, std::exchange(length, 0));
      // A row under a later quantiser came after the version, and so after the reader's snapshot.
      if (label_of(record.tid) == kDeadLabel || record.quantiser > meta.manifest.quantisers) return;
      const Manifest::TaggedQuantiser* quantiser = version.manifest().quantiser(record.quantiser);
      const size_t expected = codec_of(record.shape).tail_bytes(record.shape, quantiser != nullptr);
      if ((record.quantiser != 0 && (quantiser == nullptr || quantiser->shape != record.shape)) ||
          (expected == SIZE_MAX ? whole.size() > kMaxPackedLength : whole.size() != expected))
        report_damage(index, meta.tail[i]);
      rows_.push_back(
          {{label_of(record.tid), quantiser != nullptr ? Bytes(*quantiser->bytes) : Bytes(), whole},
           record.shape});
      start += TYPEALIGN(4, whole.size());
    });
    if (consumer != nullptr && length == 0 && rows_.size() > first_row &&
        consumer->take(std::span(rows_).subspan(first_row))) {
      rows_.resize(first_row);
      start = first_byte;
    }
  }
  return true;
}

IndexContents::IndexContents(Relation index, Access access, TailConsumer* consumer) {
  do {
    check_for_interrupts();
    version = read_version(index);
  } while (!tail.read(index, version, version.meta.tail.size(), access, consumer));
}

void sweep_tail(Relation index, const Meta& meta,
                const std::function<bool(const ItemPointerData&)>& removes) {
  std::vector<size_t> offsets;
  for (size_t i = 0; i < meta.tail.size(); ++i, offsets.clear()) {
    std::optional<LockedPage> page =
        LockedPage::find(index, meta.tail[i], meta.tail_stamp(i), Access::kWrite);
    if (!page) report_damage(index, meta.tail[i]);
    // A row on several pages has the TID of its last record.
    for_each_record(index, *page, [&](const TailRecord& record, Bytes /*data*/) {
      if (!record.continues && removes(record.tid))
        offsets.push_back(reinterpret_cast<const std::byte*>(&record) - page->contents().data());
    });
    if (offsets.empty()) continue;
    page->edit(page->contents().size(), [&offsets](std::byte* contents) {
      for (const size_t offset : offsets)
        ItemPointerSetInvalid(&reinterpret_cast<TailRecord*>(contents + offset)->tid);
    });
  }
}

}  // namespace akin::pg
