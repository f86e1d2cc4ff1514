#include "src/pg/executor/sources/segment_list.h"

#include <set>

namespace akin::pg {

void PrivateSegments::add(const PackedSegment& segment) {
  const Bytes head = SegmentHead(segment.bytes.data()).bytes();
  Entry& entry =
      entries.emplace_back(random_id(), std::vector(head.begin(), head.end()), spool.size());
  std::ranges::transform(segment.labels, std::back_inserter(entry.tids), tid_of_label);
  std::ranges::copy(segment.bytes, spool.extend(segment.bytes.size()));
}

SegmentList::SegmentList(Relation index, std::shared_ptr<const LoggedManifest> log,
                         const PrivateSegments* packed)
    : index_(index),
      log_(log != nullptr ? std::move(log) : std::make_shared<const LoggedManifest>()),
      packed_(packed != nullptr && !packed->entries.empty() ? packed : nullptr),
      rows_(manifest().rows()) {
  if (packed_ == nullptr) return;
  merged_ = std::make_shared<Merged>();
  merged_->shapes.assign_range(manifest().shapes());
  for (uint32 number = first_packed(); number < size(); ++number) {
    const StoredSegment stored = segment(number);
    rows_ += stored.rows;
    if (!std::ranges::contains(merged_->shapes, stored.shape))
      merged_->shapes.push_back(stored.shape);
  }
}

uint32 SegmentList::size() const {
  return first_packed() + (packed_ != nullptr ? packed_->entries.size() : 0);
}

StoredSegment SegmentList::segment(uint32 number) const {
  const PrivateSegments::Entry* own =
      number < first_packed() ? nullptr : &packed_->entries[number - first_packed()];
  const SegmentHeader& header =
      own != nullptr ? SegmentHead(own->head.data()).header() : pages_of(number).header();
  return {own != nullptr ? own->id : pages_of(number).id(), header.shape, header.rows,
          header.sections == 0 ? 0 : header.bytes, own != nullptr};
}

const SegmentSet& SegmentList::set_of(Shape shape) {
  if (packed_ == nullptr) return manifest().set_of(shape);
  std::unique_ptr<const SegmentSet>& set = merged_->sets[shape];
  if (set != nullptr) return *set;
  std::vector<SetMember> members = manifest().members_of(shape);
  for (uint32 number = first_packed(); number < size(); ++number) {
    const SegmentHead head(packed_->entries[number - first_packed()].head.data());
    if (head.header().shape == shape) members.push_back({number, head});
  }
  return *(set = open_segments(shape, std::move(members)));
}

bool SegmentList::read(uint32 segment, size_t offset, std::span<std::byte> to, bool once) {
  if (segment >= first_packed()) {
    call_server([&] {
      packed_->spool.copy(packed_->entries[segment - first_packed()].offset + offset, to);
    });
    return true;
  }
  if (pages_of(segment).read(index_, offset, to, once)) return true;
  require_dropped(index_, pages_of(segment));
  return false;
}

bool SegmentList::find_tids(std::vector<Candidate>& rows) const {
  // In this order, each page of TIDs is locked once.
  std::ranges::sort(rows, {}, [](const Candidate& row) { return label_of(row); });
  bool all_found = true;
  size_t kept = 0;
  for (size_t i = 0; i < rows.size();) {
    const Candidate first = rows[i];
    const auto take = [&](std::span<const ItemPointerData> tids) {
      for (; i < rows.size() && rows[i].segment == first.segment &&
             rows[i].slot - first.slot < tids.size();
           ++i) {
        const uint64 label = label_of(tids[rows[i].slot - first.slot]);
        if (label != kDeadLabel) rows[kept++] = labelled(rows[i].bound, label);
      }
    };
    check_for_interrupts();
    if (first.segment >= first_packed()) {
      take(std::span(packed_->entries[first.segment - first_packed()].tids).subspan(first.slot));
    } else if (const auto page =
                   pages_of(first.segment).lock_tids(index_, first.slot, Access::kSkipChecksum)) {
      take(page->tids);
    } else {
      require_dropped(index_, pages_of(first.segment));
      all_found = false;
      while (i < rows.size() && rows[i].segment == first.segment) ++i;
    }
  }
  rows.resize(kept);
  return all_found;
}

void SegmentList::refresh(std::vector<uint32>& added) {
  std::set<SegmentId> known;
  for (const Manifest::Entry& entry : manifest().segments()) known.insert(entry.pages->id());
  *this = {index_, read_version(index_).log, packed_};
  added.clear();
  for (uint32 number = 0; number < first_packed(); ++number) {
    if (!known.contains(pages_of(number).id())) added.push_back(number);
  }
}

}  // namespace akin::pg
