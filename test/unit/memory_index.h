// An index of one shape that is held in memory, and kept up as one in a database is.
#pragma once

#include <set>

#include "src/core/dense/centre.h"
#include "src/core/dense/segment_writer.h"
#include "src/core/ivf/axes_upkeep.h"
#include "src/core/ivf/calibrator.h"
#include "src/core/ivf/gathered_rows.h"
#include "src/core/ivf/inverted_file.h"
#include "src/core/ivf/ivf_builder.h"
#include "src/core/segment/packer.h"
#include "test/unit/clustering_support.h"

namespace akin::test {

/// Each row's label is its position among the `rows` that the calls are given, and is not zero.
class MemoryIndex final : SegmentReader {
 public:
  explicit MemoryIndex(uint32_t dims) : shape_(akin::Shape::dense(dims)) { publish({}); }

  /// As CREATE INDEX does.
  void build(const Rows& rows, size_t first, size_t last) {
    const Floats values =
        Floats(rows.values).subspan(first * rows.dims, (last - first) * rows.dims);
    Centre centre;
    fit_centre(values, rows.dims, 1, centre);
    GatheredRows buffer(centre);
    std::vector<std::byte> record(Record::bytes(rows.dims));
    for (size_t i = first; i < last; ++i)
      buffer.add(i, encode_record(rows[i], centre.values, record.data()));
    StagedRows staged(centre, MemoryFile::make);
    staged.add(buffer.view());
    arrange(work_, {&staged, 1}, size_t{1} << 19, upkeep().emit);
    publish({});
    quantiser_ = codec().fit_quantiser(upkeep());
  }

  /// Seals the rows, so many at a time, and does all that falls due.
  void insert(const Rows& rows, size_t first, size_t last, size_t tail_rows = 128) {
    for (; first < last; first += tail_rows) {
      std::vector<std::vector<std::byte>> codes(std::min(tail_rows, last - first));
      std::vector<NewRow> tail;
      for (size_t i = 0; i < codes.size(); ++i) {
        const Row row = Row::of(rows[first + i]);
        const bool encoded = !quantiser_.empty() && codec().encode(quantiser_, row, codes[i]);
        tail.push_back(encoded ? NewRow{first + i, quantiser_, codes[i]}
                               : NewRow{first + i, {}, row.data});
      }
      Quantiser next = codec().seal(upkeep(), quantiser_, tail);
      if (!next.empty()) quantiser_ = std::move(next);
      publish({});
      for (size_t steps = 0; const std::optional<Rewrite> step = codec().next_merge(*set_);
           ++steps) {
        ASSERT_LT(steps, 1000U) << "upkeep does not end";
        run(*step);
      }
    }
  }

  /// As VACUUM does, with no limit on its work.
  void remove_if(const std::function<bool(uint64_t label)>& is_dead) {
    for (PackedSegment& segment : segments_)
      std::ranges::replace_if(segment.labels, is_dead, kDeadLabel);
    publish({});
    while (const std::optional<Rewrite> step = codec().next_purge(*set_)) run(*step);
  }

  Calibration calibrate() { return akin::calibrate(upkeep()); }

  /// As upkeep does after a calibration. New rows go on to bring the old ones' forms up to date.
  void refit() {
    const Axes axes = refit_axes(upkeep());
    if (!axes) return;
    write_axes(axes, emitted_.emplace_back());
    publish(file().axes() ? std::vector{*file().axes()} : std::vector<uint32_t>());
  }

  SearchResults search(std::span<Search> searches) {
    std::vector<const Search*> pointers;
    for (Search& one : searches) {
      one.regions = file().regions().size();
      pointers.push_back(&one);
    }
    return akin::search(work_.device(), *this, *set_, pointers);
  }

  /// Of the rows that are neither dead nor superseded.
  std::multiset<uint64_t> labels() const {
    std::multiset<uint64_t> all;
    for (const std::span ranges : {file().loose(), file().in_cells()}) {
      for (const RowRange& range : ranges) {
        const std::span own = segments_[range.segment].labels;
        all.insert(own.begin() + range.first, own.begin() + range.last);
      }
    }
    all.erase(kDeadLabel);
    return all;
  }

  uint64_t label(const Candidate& row) const { return segments_[row.segment].labels[row.slot]; }
  const InvertedFile& file() const { return *set_->inverted_file(); }

  /// With a limit, the reader hands out copies, which it wipes when they are released.
  size_t reader_limit = 0;
  uint64_t written_bytes = 0;
  uint64_t largest_step_bytes = 0;
  uint64_t peak_bytes = 0;  ///< which a file that never shrinks would have

 private:
  const std::byte* read(uint32_t segment, size_t offset, size_t bytes) override {
    const Bytes range = Bytes(segments_.at(segment).bytes).subspan(offset, bytes);
    EXPECT_LE(offset + bytes, segments_[segment].bytes.size());
    if (reader_limit == 0) return range.data();
    held_bytes_ += bytes;
    return copies_.emplace_back(range.begin(), range.end()).data();
  }
  bool is_full() const override { return held_bytes_ > reader_limit; }
  void release() override {
    for (std::vector<std::byte>& copy : copies_) std::ranges::fill(copy, std::byte{0xFF});
    released_ = std::exchange(copies_, {});
    held_bytes_ = 0;
  }

  const Codec& codec() const { return codec_of(shape_); }

  Upkeep upkeep() {
    return {work_,
            *set_,
            *this,
            [this](const SetMember& member, uint32_t first, std::span<uint64_t> labels) {
              std::copy_n(&segments_[member.number].labels[first], labels.size(), labels.begin());
            },
            [this](const PackedSegment& segment) { emitted_.push_back(segment); },
            MemoryFile::make};
  }

  void run(const Rewrite& step) {
    codec().rewrite(upkeep(), step);
    uint64_t bytes = 0;
    for (const PackedSegment& segment : emitted_) bytes += segment.bytes.size();
    largest_step_bytes = std::max(largest_step_bytes, bytes);
    publish(step.segments);
  }

  void publish(std::vector<uint32_t> replaced) {
    uint64_t bytes = set_ ? set_->bytes() : 0;
    for (const PackedSegment& segment : emitted_) bytes += segment.bytes.size();
    peak_bytes = std::max(peak_bytes, bytes);
    std::ranges::sort(replaced, std::greater());
    for (const uint32_t position : replaced) segments_.erase(segments_.begin() + position);
    for (PackedSegment& segment : emitted_) {
      view_segment(segment.bytes);
      written_bytes += segment.bytes.size();
      segments_.push_back(std::move(segment));
    }
    emitted_.clear();
    std::vector<SetMember> members;
    for (const PackedSegment& segment : segments_) {
      members.push_back({static_cast<uint32_t>(members.size()), view_head(segment.bytes),
                         static_cast<uint32_t>(std::ranges::count(segment.labels, kDeadLabel))});
    }
    set_ = open_segments(shape_, std::move(members));
  }

  akin::Shape shape_;
  TestContext work_;
  Quantiser quantiser_;
  std::vector<PackedSegment> segments_;
  std::vector<PackedSegment> emitted_;
  std::unique_ptr<const SegmentSet> set_;
  std::vector<std::vector<std::byte>> copies_;
  std::vector<std::vector<std::byte>> released_;
  size_t held_bytes_ = 0;
};

}  // namespace akin::test
