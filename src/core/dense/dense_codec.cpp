#include "src/core/dense/dense_codec.h"

#include "kernels/cpu/scan/scan.h"
#include "src/core/dense/centre.h"
#include "src/core/dense/quantiser.h"
#include "src/core/dense/vector_search.h"
#include "src/core/ivf/merge_policy.h"
#include "src/core/ivf/rewriter.h"

namespace akin {
namespace {

/// A centre is kept until rows lie this much farther from it than from their own. Rows around
/// different centres cannot share cells, so one that an index's cells already use is kept longer.
constexpr double kWorthMoving = 1.25;
constexpr double kWorthMovingCells = 2.5;
/// A quantiser reaches this multiple of the distance within which nine rows in ten lie, and is
/// widened once that distance passes half its reach.
constexpr float kReach = 2.5F;
/// Fewer rows say little of where the next will lie.
constexpr size_t kFewestToJudgeBy = 8;
/// Dimensions that few rows have get no quantiser, which every backend would have to hold.
constexpr size_t kLeastBytesForQuantiser = 8192;
constexpr size_t kSampleRows = 128;

float ninth_decile(std::vector<float> values) {
  const auto at = values.begin() + static_cast<ptrdiff_t>(values.size() * 9 / 10);
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

const SetMember* newest_with_rows(const SegmentSet& segments) {
  const std::span members = segments.members();
  const auto found = std::find_if(members.rbegin(), members.rend(),
                                  [](const SetMember& member) { return member.rows() > 0; });
  return found == members.rend() ? nullptr : &*found;
}

/// Some of the rows as vectors, one after another.
std::vector<float> sample_of(std::span<const NewRow> rows, uint32_t dims) {
  const size_t count = std::min(rows.size(), kSampleRows);
  std::vector<float> sample(count * dims);
  for (size_t i = 0; i < count; ++i) {
    const NewRow& row = rows[i * rows.size() / count];
    if (row.quantiser.empty()) {
      std::ranges::copy(view_as<float>(row.data), &sample[i * dims]);
    } else {
      const Record record{row.data.data(), dims};
      decode_codes(record.terms(), record.codes().data(),
                   VectorQuantiser::view(row.quantiser).centre, &sample[i * dims]);
    }
  }
  return sample;
}

class DenseCodec final : public Codec {
 public:
  Footprint footprint(const Row& row) const override {
    return {row.data.size() + row.data.size() / sizeof(float)};
  }

  void pack(RowBatch& batch, PackedSegment& segment) const override {
    const Floats rows = view_as<float>(batch.data);
    Centre centre = VectorQuantiser::view(batch.quantiser).copy_centre();
    fit_centre(rows, segment.shape.dims, kWorthMoving, centre);
    batch.quantiser = VectorQuantiser{centre.id, 0, centre.values}.store();
    write_vectors(rows, centre, segment);
  }

  void check_head(const SegmentHead& head) const override { check_vector_head(head); }
  void check_prefix(const SegmentHead& prefix) const override { check_vector_prefix(prefix); }

  std::unique_ptr<const SegmentSet> open(Shape shape,
                                         std::vector<SetMember> members) const override {
    return std::make_unique<InvertedFile>(shape, std::move(members));
  }

  void arrange_on(kernels::Device& device, const SegmentHead& head,
                  std::byte* blocks) const override {
    const SegmentHeader& header = head.header();
    device.arrange_for_scans(blocks, kernels::blocks_for(header.rows), header.shape.dims);
  }

  SearchResults search(kernels::Device& device, SegmentReader& reader, const SegmentSet& segments,
                       std::span<const Search* const> searches, CellUse cell_use) const override {
    return search_vectors(device, reader, *segments.inverted_file(), searches, cell_use);
  }

  size_t tail_bytes(Shape shape, bool encoded) const override {
    return encoded ? Record::bytes(shape.dims) : shape.dims * sizeof(float);
  }

  Quantiser fit_quantiser(const Upkeep& upkeep) const override {
    const SegmentSet& segments = upkeep.segments;
    const SetMember* newest = newest_with_rows(segments);
    if (newest == nullptr || segments.live_rows() < kFewestToJudgeBy ||
        segments.bytes() < kLeastBytesForQuantiser)
      return {};
    const Centre centre = copy_centre(*newest, upkeep.reader);
    // A code's norm is its row's distance from the centre. The first block of each segment will do.
    std::vector<float> distances;
    for (const SetMember& member : segments.members()) {
      if (member.rows() == 0 || summary_of(member.head).centre_id != centre.id) continue;
      const auto* block = reinterpret_cast<const kernels::BlockHeader*>(upkeep.reader.read(
          member.number, member.head.section(kCodesSection).offset, sizeof(kernels::BlockHeader)));
      distances.insert(distances.end(), block->code_norm,
                       block->code_norm + std::min(member.rows(), kernels::kBlockRows));
      upkeep.reader.release();
    }
    return VectorQuantiser{centre.id, kReach * ninth_decile(distances), centre.values}.store();
  }

  bool encode(Bytes stored, const Row& row, std::vector<std::byte>& data) const override {
    const VectorQuantiser quantiser = VectorQuantiser::view(stored);
    require_sound(quantiser.centre.size() == row.shape.dims);
    data.resize(Record::bytes(row.shape.dims));
    return encode_record(row.floats(), quantiser.centre, data.data()).terms().code_norm <=
           quantiser.reach;
  }

  Scorer scorer(Bytes stored, const Search& search) const override {
    const Floats centre = VectorQuantiser::view(stored).centre;
    require_sound(centre.size() == search.shape().dims);
    std::vector<int8_t> codes(kernels::padded_dims(centre.size()));
    const kernels::QueryTerms terms =
        Query(search.row.floats(), search.options).prepare(centre, codes.data());
    return [dims = centre.size(), terms, codes = std::move(codes)](
               std::span<const std::byte* const> rows, float* bounds) {
      kernels::cpu::bound_records(dims, rows, terms, codes.data(), bounds);
    };
  }

  Quantiser seal(const Upkeep& upkeep, Bytes stored, std::span<const NewRow> rows) const override {
    const uint32_t dims = upkeep.segments.shape().dims;
    const VectorQuantiser current = VectorQuantiser::view(stored);
    const SetMember* newest = newest_with_rows(upkeep.segments);
    Centre centre = stored.empty() && newest != nullptr ? copy_centre(*newest, upkeep.reader)
                                                        : current.copy_centre();
    const std::vector<float> sample = sample_of(rows, dims);
    if (centre.values.empty() || rows.size() >= kFewestToJudgeBy)
      fit_centre(sample, dims, stored.empty() ? kWorthMoving : kWorthMovingCells, centre);

    Rewriter rewriter(upkeep);
    std::vector<std::byte> record(Record::bytes(dims));
    for (const NewRow& row : rows) {
      if (row.quantiser.empty()) {
        rewriter.rows_around(centre.id, centre.values)
            .add(row.label, encode_record(view_as<float>(row.data), centre.values, record.data()));
      } else {
        const VectorQuantiser own = VectorQuantiser::view(row.quantiser);
        rewriter.rows_around(own.centre_id, own.centre).add(row.label, {row.data.data(), dims});
      }
    }
    rewriter.place_rows();

    if (rows.size() < kFewestToJudgeBy) return {};
    if (stored.empty() &&
        upkeep.segments.bytes() + rows.size() * Record::bytes(dims) < kLeastBytesForQuantiser)
      return {};
    std::vector<float> distances;
    for (size_t i = 0; i < sample.size(); i += dims)
      distances.push_back(
          static_cast<float>(l2_distance(Floats(sample).subspan(i, dims), centre.values)));
    const float spread = ninth_decile(distances);
    if (centre.id == current.centre_id && 2 * spread <= current.reach) return {};
    return VectorQuantiser{centre.id, kReach * spread, centre.values}.store();
  }

  std::optional<Rewrite> next_merge(const SegmentSet& segments) const override {
    return next_ivf_merge(*segments.inverted_file());
  }

  std::optional<Rewrite> next_purge(const SegmentSet& segments) const override {
    return next_ivf_purge(*segments.inverted_file());
  }

  void rewrite(const Upkeep& upkeep, const Rewrite& step) const override {
    Rewriter(upkeep).run(step);
  }
};

}  // namespace

const Codec& dense_codec() {
  static const DenseCodec codec;
  return codec;
}

}  // namespace akin
