#include "src/pg/index/manifest_log.h"

#include <unordered_map>

extern "C" {
#include <utils/inval.h>
}

namespace akin::pg {
namespace {

/// A log is written anew when it has so many times the bytes that it needs, and a second page.
constexpr uint64 kLongestLog = 2;

std::unordered_map<Oid, std::shared_ptr<const LoggedManifest>> last_read;

/// An entry that is out of date does no harm, but one of a dropped index would stay for good.
void forget_manifest(Datum /*argument*/, Oid index) {
  if (OidIsValid(index)) {
    last_read.erase(index);
  } else {
    last_read.clear();
  }
}

std::shared_ptr<const LoggedManifest> remembered(Relation index) {
  const auto found = last_read.find(RelationGetRelid(index));
  return found == last_read.end() ? nullptr : found->second;
}

void remember(Relation index, std::shared_ptr<const LoggedManifest> log) {
  static bool registered = false;
  if (!std::exchange(registered, true)) CacheRegisterRelcacheCallback(forget_manifest, 0);
  last_read[RelationGetRelid(index)] = std::move(log);
}

Stamp log_stamp(const LogPlace& place, size_t page) {
  return stamp_of(PageKind::kManifest, place.generation, page);
}

/// Null if a page has been reused. `missed` then says which.
std::shared_ptr<const LoggedManifest> read_log(Relation index, const LogPlace& place,
                                               BlockNumber& missed) {
  std::shared_ptr<const LoggedManifest> known = remembered(index);
  if (known && known->place == place) return known;
  if (!known || known->place.generation != place.generation || known->place.bytes > place.bytes)
    known = std::make_shared<const LoggedManifest>();

  // It starts with the last page that it knows, which has the link to the next.
  std::vector<BlockNumber> blocks = known->blocks;
  BlockNumber next = blocks.empty() ? place.first : blocks.back();
  if (!blocks.empty()) blocks.pop_back();
  std::vector<std::byte> changes;
  for (uint64 at = blocks.size() * kPageCapacity; at < place.bytes; at += kPageCapacity) {
    const std::optional<LockedPage> page =
        LockedPage::find(index, missed = next, log_stamp(place, blocks.size()), Access::kVerify);
    if (!page) return nullptr;
    const size_t length = std::min(place.bytes - at, kPageCapacity);
    if (page->contents().size() < length) report_damage(index, next);
    changes.append_range(
        page->contents().first(length).subspan(std::max(known->place.bytes, at) - at));
    blocks.push_back(std::exchange(next, page->trailer().next));
  }
  auto log = std::make_shared<const LoggedManifest>(place, std::move(blocks),
                                                    Manifest(known->manifest, changes));
  remember(index, log);
  return log;
}

/// Writes pages from the last to the first, so that each can name the next. Returns the first.
BlockNumber write_pages(Relation index, FreeSpace& space, const LogPlace& place, size_t first_page,
                        Bytes bytes) {
  const std::vector<BlockNumber> blocks =
      space.take(kernels::groups_for(bytes.size(), kPageCapacity));
  BlockNumber next = InvalidBlockNumber;
  for (size_t i = blocks.size(); i-- > 0; bytes = bytes.first(i * kPageCapacity)) {
    next = LockedPage::write(index, blocks[i], log_stamp(place, first_page + i),
                             bytes.subspan(i * kPageCapacity), next);
  }
  return next;
}

}  // namespace

IndexVersion read_version(Relation index) {
  for (Meta meta = read_meta(index);; check_for_interrupts()) {
    BlockNumber missed = InvalidBlockNumber;
    if (auto log = read_log(index, meta.manifest, missed)) return {std::move(meta), std::move(log)};
    const SegmentId generation = meta.manifest.generation;
    meta = read_meta(index);
    if (meta.manifest.generation == generation) report_damage(index, missed);
  }
}

std::shared_ptr<const LoggedManifest> manifest_with_quantisers_of(Relation index,
                                                                  const LogPlace& place) {
  std::shared_ptr<const LoggedManifest> known = remembered(index);
  const bool serves = known && known->place.generation == place.generation &&
                      known->place.quantisers == place.quantisers;
  return serves ? known : nullptr;
}

LogPlace write_changes(Relation index, FreeSpace& space, const LoggedManifest& before,
                       const ManifestChanges& changes) {
  LogPlace place = before.place;
  const Bytes bytes = changes.bytes();
  if (bytes.empty()) return place;
  const size_t used = place.bytes - (std::max<size_t>(before.blocks.size(), 1) - 1) * kPageCapacity;
  const size_t fitting = std::min(bytes.size(), kPageCapacity - used);

  // Its length is weighed only when it needs another page.
  if (before.blocks.empty() || fitting < bytes.size()) {
    const ManifestChanges all = Manifest(before.manifest, bytes).all_changes();
    if (before.blocks.empty() || place.bytes + bytes.size() > kLongestLog * all.bytes().size()) {
      place = {random_id(), all.bytes().size(), InvalidBlockNumber, place.quantisers};
      place.first = write_pages(index, space, place, 0, all.bytes());
      return place;
    }
  }
  const BlockNumber next =
      write_pages(index, space, place, before.blocks.size(), bytes.subspan(fitting));
  std::optional<LockedPage> last = LockedPage::find(
      index, before.blocks.back(), log_stamp(place, before.blocks.size() - 1), Access::kWrite);
  if (!last) report_damage(index, before.blocks.back());
  last->edit(
      used + fitting,
      [&](std::byte* contents) { std::ranges::copy(bytes.first(fitting), contents + used); }, next);
  place.bytes += bytes.size();
  return place;
}

void require_dropped(Relation index, const SegmentPages& segment) {
  if (read_version(index).manifest().has(segment.id())) report_damage(index, segment.last_missed);
}

}  // namespace akin::pg
