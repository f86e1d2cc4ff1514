#include "src/core/sequence/sequence_codec.h"

#include <cassert>
#include <cstring>
#include <ranges>

#include "src/core/sequence/sequence.h"
#include "src/core/sequence/sequence_segment.h"

namespace akin {
namespace {

/// One thread takes a tenth of a second or more for so many cells of one pair.
constexpr uint64_t kMaxPairCells = uint64_t{1} << 30;
/// The letter itself, and its place in a batch with the padding at its worst.
constexpr size_t kWorkingBytesPerResidue = 5;
constexpr size_t kLeastBudget = size_t{3} << 20;
/// Sequences past these lengths are few, and need much padding among the few of their kind that one
/// segment has, so they wait for each other.
constexpr size_t kBinLengths[] = {768, 2048};
static_assert(std::size(kBinLengths) < Codec::kMostBins);

/// One search's share of some segments.
class SequenceSearch {
 public:
  SequenceSearch(kernels::Device& device, const Search& search, SearchResults& totals)
      : device_(device), search_(search), totals_(totals), limit_(search.selection.limit) {}

  void add(uint32_t segment, std::span<const kernels::Batch> batches) {
    const Share& share = search_.share;
    assert(share.number < share.count && share.width > 0);
    const uint64_t query_length = search_.strands.front().residues.size();
    uint32_t slot = 0;
    uint32_t turn = 0;
    for (const kernels::Batch& batch : batches) {
      const uint32_t lanes = batch.lengths.size();
      const bool in_share = turn / share.width % share.count == share.number;
      if (in_share && query_length * batch.lengths.front() > kMaxPairCells) {
        assert(lanes == 1);
        found_.push_back({-INFINITY, segment, slot});
      } else if (in_share) {
        batches_.push_back(batch);
        starts_.emplace_back(segment, slot);
        totals_.rows += lanes;
        totals_.bytes += search_.cells_per_residue() * lanes * batch.lengths.front();
      }
      turn += share.counts_targets ? lanes : 1;
      slot += lanes;
    }
  }

  /// Scores what has been added, which is then no longer needed.
  void score() {
    const std::vector<int32_t> scores = score_strands();
    const int32_t* score = scores.data();
    for (const auto& [batch, start] : std::views::zip(batches_, starts_)) {
      for (uint32_t lane = 0; lane < batch.lengths.size(); ++lane) {
        const auto bound = static_cast<float>(-*score++);
        if (bound <= limit_) found_.push_back({bound, start.first, start.second + lane});
      }
      if (found_.size() > size_t{2} * search_.selection.count) keep_best();
    }
    assert(score == scores.data() + scores.size());
    batches_.clear();
    starts_.clear();
  }

  std::vector<Candidate> take() {
    if (found_.size() > search_.selection.count) keep_best();
    return std::move(found_);
  }

 private:
  /// For each target, the best of the strands' scores.
  std::vector<int32_t> score_strands() const {
    const auto score = [this](const Strand& strand) {
      return device_.score_batches(strand.scoring, strand.residues, batches_);
    };
    std::vector<int32_t> best = score(search_.strands.front());
    for (const Strand& strand : search_.strands | std::views::drop(1))
      std::ranges::transform(best, score(strand), best.begin(), std::ranges::max);
    return best;
  }

  void keep_best() {
    const uint32_t count = search_.selection.count;
    std::nth_element(found_.begin(), found_.begin() + count, found_.end());
    limit_ = std::min(limit_, found_[count].bound);
    found_.resize(count);
  }

  kernels::Device& device_;
  const Search& search_;
  SearchResults& totals_;
  float limit_;
  std::vector<kernels::Batch> batches_;
  std::vector<std::pair<uint32_t, uint32_t>> starts_;  // each one's segment and first slot
  std::vector<Candidate> found_;
};

class SequenceCodec final : public Codec {
 public:
  Footprint footprint(const Row& row) const override {
    const size_t length = row.data.size();
    return {kWorkingBytesPerResidue * length, kLeastBudget,
            static_cast<int>(std::ranges::lower_bound(kBinLengths, length) - kBinLengths)};
  }

  void pack(RowBatch& batch, PackedSegment& segment) const override {
    for (std::byte& letter : batch.data) letter = std::byte{letter_code(static_cast<char>(letter))};
    // Longest first, as one integer for each row so that the sort is quick.
    std::vector<uint32_t> order(batch.labels.size());
    for (uint32_t i = 0; i < order.size(); ++i) order[i] = (UINT16_MAX - batch[i].size()) << 16 | i;
    std::ranges::sort(order);
    std::vector<kernels::Residues> sequences;
    for (size_t slot = 0; slot < order.size(); ++slot) {
      const uint16_t i = order[slot];
      sequences.push_back(view_as<uint8_t>(batch[i]));
      segment.labels[slot] = batch.labels[i];
    }
    encode_sequences(sequences, segment);
  }

  /// The rows have codes for letters, which is as good, since each code is its own letter_code.
  void unpack(const PlacedSegment& segment, const VisitRow& visit) const override {
    std::vector<uint8_t> codes;
    uint32_t slot = 0;
    for (const kernels::Batch& batch :
         batches_of(segment.head().array<uint16_t>(kLengthsSection), segment.blocks)) {
      for (size_t lane = 0; lane < batch.lengths.size(); ++lane) {
        codes.resize(batch.lengths[lane]);
        for (size_t i = 0; i < codes.size(); ++i)
          codes[i] = batch.residues[i * batch.stride + lane];
        visit(slot++, {kSequenceShape, std::as_bytes(std::span(codes))});
      }
    }
  }

  void check_head(const SegmentHead& head) const override {
    const Section lengths = head.section(kLengthsSection);
    const SegmentHeader& header = head.header();
    require_sound(header.rows > 0 && lengths.bytes == header.rows * sizeof(uint16_t) &&
                  lengths.offset + lengths.bytes <= header.prefix_bytes &&
                  head.section(kResiduesSection).offset == header.prefix_bytes);
  }

  void check_prefix(const SegmentHead& prefix) const override {
    const Lengths lengths = prefix.array<uint16_t>(kLengthsSection);
    require_sound(std::ranges::is_sorted(lengths, std::greater()) &&
                  prefix.section(kResiduesSection).bytes == sequence_block_bytes(lengths));
  }

  SearchResults search(kernels::Device& device, SegmentReader& reader, const SegmentSet& segments,
                       std::span<const Search* const> searches,
                       CellUse /*cell_use*/) const override {
    SearchResults results;
    std::vector<SequenceSearch> each;
    each.reserve(searches.size());
    for (const Search* search : searches) each.emplace_back(device, *search, results);
    for (const SetMember& member : segments.members()) {
      if (reader.is_full()) {
        for (SequenceSearch& search : each) search.score();
        reader.release();
      }
      const std::byte* lengths = member.read(reader, kLengthsSection);
      const std::byte* blocks = member.read(reader, kResiduesSection);
      if (lengths == nullptr || blocks == nullptr) continue;
      const std::vector<kernels::Batch> batches =
          batches_of({reinterpret_cast<const uint16_t*>(lengths), member.rows()}, blocks);
      for (SequenceSearch& search : each) search.add(member.number, batches);
    }
    for (SequenceSearch& search : each) {
      search.score();
      results.candidates.push_back(search.take());
    }
    return results;
  }
};

}  // namespace

const Codec& sequence_codec() {
  static const SequenceCodec codec;
  return codec;
}

}  // namespace akin
