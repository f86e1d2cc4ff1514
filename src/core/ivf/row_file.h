// Encoded rows around one centre, in temporary files, from which some at a time come into memory.
#pragma once

#include "src/core/ivf/encoded_rows.h"
#include "src/core/temp_file.h"

namespace akin {

/// The storage of an EncodedRows.
struct RowBuffer {
  std::vector<EncodedRow> rows;
  std::vector<std::byte> points;
};

class RowFile {
 public:
  RowFile(Centre centre, MakeTempFile make_file);

  /// An empty one with the same centre.
  RowFile another() const { return {centre_, make_file_}; }
  std::unique_ptr<TempFile> make_temp_file() const { return make_file_(); }

  const Centre& centre() const { return centre_; }
  uint64_t size() const { return size_; }
  uint32_t dims() const { return centre_.values.size(); }
  size_t row_bytes() const { return sizeof(EncodedRow) + kernels::point_bytes(dims()); }

  void append(const EncodedRows& rows, Picks picks);

  /// Empties a buffer, and gives it room for so many rows.
  void reset(RowBuffer& buffer, size_t capacity) const;

  /// These replace what the buffer holds, and return a view of it.
  EncodedRows read(ExecutionContext& work, uint64_t first, size_t count, RowBuffer& buffer) const;
  /// A stratified sample: one row from each of `count` equal stretches, or all if there are no
  /// more.
  EncodedRows sample(ExecutionContext& work, size_t count, RowBuffer& buffer) const;

  /// Visits all the rows in order, up to `chunk_rows` at a time.
  void scan(ExecutionContext& work, size_t chunk_rows,
            const std::function<void(const EncodedRows&)>& visit) const;

  /// So many rows stay in the second-level cache while they are copied to or from a file.
  size_t piece_rows() const { return (size_t{256} << 10) / row_bytes() + 1; }

 private:
  void read_more(uint64_t first, size_t count, RowBuffer& buffer) const;

  Centre centre_;
  MakeTempFile make_file_;
  std::unique_ptr<TempFile> rows_;
  std::unique_ptr<TempFile> points_;
  uint64_t size_ = 0;
};

}  // namespace akin
