// Finds near cells of an inverted file for many rows at once, by the beam search of
// centroid_index.h with the regions as its groups.
#pragma once

#include "src/core/dense/segment_writer.h"
#include "src/core/ivf/centroid_index.h"
#include "src/core/ivf/inverted_file.h"

namespace akin {

class CellAssigner {
 public:
  /// Each row is compared with the cells of `width` regions.
  CellAssigner(ExecutionContext& work, const InvertedFile& file, SegmentReader& reader,
               uint32_t width)
      : work_(work), file_(file), reader_(reader), width_(width) {}

  /// A cell for each pick, in the regions whose positions `is_open` accepts. Its group is such a
  /// position. The rows must fit in a cell.
  std::vector<Nearest> find(const EncodedRows& input, Picks picks,
                            const std::function<bool(uint32_t)>& is_open);

  /// The row as a member of a cell that find() gave.
  AssignedRow assign(const EncodedRows& input, uint32_t row, const Nearest& cell);

 private:
  const SetMember& base_of(uint32_t region) const {
    return file_[file_.base_of(file_.regions()[region]).rows.segment];
  }
  std::vector<Nearest> find_among(Picks regions, CodedPoints points, Picks picks);
  float distance_to(const std::byte* centroid, Floats centre, float error);

  ExecutionContext& work_;
  const InvertedFile& file_;
  SegmentReader& reader_;
  uint32_t width_;
  std::vector<float> row_ = std::vector<float>(file_.dims());
  std::vector<float> centroid_ = std::vector<float>(file_.dims());
};

}  // namespace akin
