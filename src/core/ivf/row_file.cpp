#include "src/core/ivf/row_file.h"

#include <algorithm>
#include <cassert>
#include <utility>

namespace akin {

RowFile::RowFile(Centre centre, MakeTempFile make_file)
    : centre_(std::move(centre)),
      make_file_(std::move(make_file)),
      rows_(make_file_()),
      points_(make_file_()) {}

void RowFile::append(const EncodedRows& rows, Picks picks) {
  const CodedPoints points = rows.coded();
  RowBuffer piece;
  while (!picks.empty()) {
    const size_t count = std::min(picks.size(), piece_rows());
    reset(piece, count);
    for (const uint32_t row : picks.first(count)) {
      piece.rows.push_back(rows.rows[row]);
      piece.points.insert(piece.points.end(), points.record(row), points.record(row + 1));
    }
    rows_->append(std::as_bytes(std::span(piece.rows)));
    points_->append(piece.points);
    size_ += count;
    picks = picks.subspan(count);
  }
}

void RowFile::reset(RowBuffer& buffer, size_t capacity) const {
  buffer.rows.clear();
  buffer.points.clear();
  buffer.rows.reserve(capacity);
  buffer.points.reserve(capacity * kernels::point_bytes(dims()));
}

void RowFile::read_more(uint64_t first, size_t count, RowBuffer& buffer) const {
  assert(first + count <= size_);
  const size_t bytes = kernels::point_bytes(dims());
  buffer.rows.resize(buffer.rows.size() + count);
  buffer.points.resize(buffer.rows.size() * bytes);
  rows_->read(first * sizeof(EncodedRow),
              std::as_writable_bytes(std::span(buffer.rows).last(count)));
  points_->read(first * bytes, std::span(buffer.points).last(count * bytes));
}

EncodedRows RowFile::read(ExecutionContext& work, uint64_t first, size_t count,
                          RowBuffer& buffer) const {
  reset(buffer, count);
  for (size_t done = 0; done < count; done += piece_rows()) {
    work.pause();
    read_more(first + done, std::min(piece_rows(), count - done), buffer);
  }
  return {centre_, buffer.rows, buffer.points.data()};
}

EncodedRows RowFile::sample(ExecutionContext& work, size_t count, RowBuffer& buffer) const {
  if (count >= size_) return read(work, 0, size_, buffer);
  reset(buffer, count);
  for (size_t i = 0; i < count; ++i) {
    work.pause();
    const uint64_t first = i * size_ / count;
    read_more(first + mix_bits(i) % ((i + 1) * size_ / count - first), 1, buffer);
  }
  return {centre_, buffer.rows, buffer.points.data()};
}

void RowFile::scan(ExecutionContext& work, size_t chunk_rows,
                   const std::function<void(const EncodedRows&)>& visit) const {
  RowBuffer buffer;
  for (uint64_t first = 0; first < size_; first += chunk_rows)
    visit(read(work, first, std::min<uint64_t>(chunk_rows, size_ - first), buffer));
}

}  // namespace akin
