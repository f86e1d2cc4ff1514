#include "src/pg/index/manifest.h"

namespace akin::pg {
namespace {

template <class T>
Bytes bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

}  // namespace

void ManifestChanges::append(Record record, std::initializer_list<Bytes> data) {
  for (const Bytes part : data) record.bytes += part.size();
  bytes_.append_range(bytes_of(record));
  for (const Bytes part : data) bytes_.append_range(part);
  bytes_.resize(TYPEALIGN(8, bytes_.size()));
}

void ManifestChanges::add(const SegmentPages& segment) {
  append({Type::kAdd, 0, segment.id(), {}, static_cast<uint32>(segment.extents().size())},
         {std::as_bytes(segment.extents()), segment.head().bytes()});
}

void ManifestChanges::remove(const SegmentId& id) {
  append({Type::kRemove, 0, id});
}

void ManifestChanges::set_dead(const SegmentId& id, uint32 rows) {
  append({Type::kDead, 0, id, {}, rows});
}

void ManifestChanges::add_quantiser(Shape shape, uint32 tag, Bytes quantiser) {
  append({Type::kQuantiser, 0, {}, shape, tag}, {quantiser});
}

void ManifestChanges::set_calibration(const Calibration& calibration) {
  append({Type::kCalibration, 0, {}, Shape::dense(calibration.dims)}, {bytes_of(calibration)});
}

Manifest::Manifest(const Manifest& before, Bytes changes)
    : segments_(before.segments_),
      quantisers_(before.quantisers_),
      calibrations_(before.calibrations_) {
  std::map<SegmentId, size_t> places;
  while (!changes.empty()) {
    ManifestChanges::Record record = {};
    require_sound(changes.size() >= sizeof record);
    std::memcpy(&record, changes.data(), sizeof record);
    const size_t length = sizeof record + TYPEALIGN(8, size_t{record.bytes});
    require_sound(changes.size() >= length);
    apply(record, changes.subspan(sizeof record, record.bytes), places);
    changes = changes.subspan(length);
  }
  std::erase_if(segments_, [](const Entry& entry) { return entry.pages == nullptr; });
  for (const Entry& entry : segments_) {
    const SegmentHeader& header = entry.pages->header();
    rows_ += header.rows;
    const auto place = std::ranges::lower_bound(shapes_, header.shape);
    if (place == shapes_.end() || *place != header.shape) shapes_.insert(place, header.shape);
  }
}

/// A removed segment keeps its place for now. `places` has those of the first so many.
void Manifest::apply(const ManifestChanges::Record& record, Bytes data,
                     std::map<SegmentId, size_t>& places) {
  const auto entry = [&]() -> Entry& {
    for (size_t i = places.size(); i < segments_.size(); ++i)
      require_sound(places.emplace(segments_[i].pages->id(), i).second);
    const auto found = places.find(record.id);
    require_sound(found != places.end() && segments_[found->second].pages != nullptr);
    return segments_[found->second];
  };
  using enum ManifestChanges::Type;
  switch (record.type) {
    case kAdd: {
      const size_t extent_bytes = record.number * sizeof(Extent);
      require_sound(extent_bytes <= data.size());
      segments_.push_back({std::make_shared<const SegmentPages>(
          record.id, data.subspan(extent_bytes), view_as<Extent>(data.first(extent_bytes)))});
      return;
    }
    case kRemove:
      entry().pages = nullptr;
      return;
    case kDead:
      entry().dead = std::min(record.number, entry().pages->header().rows);
      return;
    case kQuantiser:
      if (std::ranges::count(quantisers_, record.shape, &TaggedQuantiser::shape) == 2)
        quantisers_.erase(std::ranges::find(quantisers_, record.shape, &TaggedQuantiser::shape));
      quantisers_.push_back({record.shape, record.number,
                             std::make_shared<const Quantiser>(data.begin(), data.end())});
      return;
    case kCalibration:
      require_sound(data.size() == sizeof(Calibration));
      std::erase_if(calibrations_,
                    [&](const Calibration& old) { return old.dims == record.shape.dims; });
      std::memcpy(&calibrations_.emplace_back(), data.data(), data.size());
      for (Entry& each : segments_)
        each.is_calibrated |= each.pages != nullptr && each.pages->header().shape == record.shape;
      return;
  }
  require_sound(false);
}

bool Manifest::has(const SegmentId& id) const {
  return std::ranges::contains(segments_, id, [](const Entry& entry) { return entry.pages->id(); });
}

std::vector<SetMember> Manifest::members_of(Shape shape) const {
  std::vector<SetMember> members;
  for (uint32 number = 0; number < segments_.size(); ++number) {
    const Entry& entry = segments_[number];
    if (entry.pages->header().shape == shape)
      members.push_back({number, entry.pages->head(), entry.dead});
  }
  return members;
}

const SegmentSet& Manifest::set_of(Shape shape) const {
  std::unique_ptr<const SegmentSet>& set = sets_[shape];
  if (set == nullptr) set = open_segments(shape, members_of(shape));
  return *set;
}

const Manifest::TaggedQuantiser* Manifest::latest_quantiser(Shape shape) const {
  const auto found = std::ranges::find_last(quantisers_, shape, &TaggedQuantiser::shape);
  return found.empty() ? nullptr : &found.front();
}

const Manifest::TaggedQuantiser* Manifest::quantiser(uint32 tag) const {
  const auto found = std::ranges::find(quantisers_, tag, &TaggedQuantiser::tag);
  return found == quantisers_.end() ? nullptr : &*found;
}

const Calibration* Manifest::calibration(Shape shape) const {
  const auto found = std::ranges::find(calibrations_, shape.dims, &Calibration::dims);
  return found == calibrations_.end() ? nullptr : &*found;
}

ManifestChanges Manifest::all_changes() const {
  ManifestChanges changes;
  const auto add_segments = [&](bool calibrated) {
    for (const Entry& entry : segments_) {
      if (entry.is_calibrated != calibrated) continue;
      changes.add(*entry.pages);
      if (entry.dead > 0) changes.set_dead(entry.pages->id(), entry.dead);
    }
  };
  add_segments(true);
  for (const Calibration& calibration : calibrations_) changes.set_calibration(calibration);
  add_segments(false);
  for (const auto& [shape, tag, bytes] : quantisers_) changes.add_quantiser(shape, tag, *bytes);
  return changes;
}

}  // namespace akin::pg
