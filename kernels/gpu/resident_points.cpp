#include "kernels/gpu/resident_points.h"

#include <cassert>

namespace akin::kernels::gpu {
namespace {

constexpr size_t kAlignment = 256;
/// A thread copies so much in about the time that it takes to wake.
constexpr size_t kCopyTaskBytes = size_t{256} << 10;

size_t round_up(size_t count, size_t unit) {
  return groups_for(count, unit) * unit;
}

/// Of one row's masks, or of its guesses.
size_t row_result_bytes(size_t columns) {
  return std::max(round_up(columns, kResidentTile) / 8, kRowGuesses * sizeof(Guess));
}

}  // namespace

GpuPoints::GpuPoints(GpuDevice& device, const PointSet& points, size_t rows, size_t columns)
    : metric_(points.metric),
      dims_(points.centre.size()),
      stride_(round_up(dims_, kPartialSums)),
      count_(points.count),
      device_(device),
      // Eight pieces are 64 MB unless tuned, which gives each multiprocessor several groups.
      result_bytes_(
          std::min(round_up(rows, kResidentTile) * row_result_bytes(columns),
                   std::max(8 * device.piece_items(1),
                            kResidentTile * row_result_bytes(std::min(columns, kLongestSide))))) {
  plan(vectors_, count_);
  plan(codes_, count_);
  plan(centre_, stride_, true);
  plan(results_, result_bytes_ / sizeof(RowMask));
}

void GpuPoints::plan(DeviceVectors& vectors, size_t count) {
  vectors.stride = stride_;
  plan(vectors.values, count * stride_);
  if (metric_ == Metric::kCosine) plan(vectors.norms, count);
}

void GpuPoints::plan(DeviceCodes& codes, size_t rows) {
  plan(codes.slabs, round_up(rows, kResidentTile) * round_up(dims_, kSlabDims));
  plan(codes.terms, round_up(rows, kResidentTile));
}

bool GpuPoints::allocate(const PointSet& points) {
  size_t bytes = 0;
  for (Array& array : arrays_) bytes += array.bytes = round_up(array.bytes, kAlignment);
  if (!points.claim(bytes)) return false;
  device_.gpu_->activate();
  try {
    memory_ = device_.pool_.allocate(bytes);
  } catch (const std::bad_alloc&) {
    return false;
  }
  run([&](Transfer& transfer) {
    std::byte* next = memory_.get();
    for (const Array& array : arrays_) {
      array.place(next);
      if (array.zeroed) {
        transfer.launch(Kernel::kClear,
                        {groups_for(array.bytes, size_t{kResidentThreads} * kClearedBytes)},
                        ClearArguments{next, array.bytes});
      }
      next += array.bytes;
    }
    transfer.input(points.centre);
    transfer.upload(reinterpret_cast<std::byte*>(centre_));
    return [] {};
  });
  return true;
}

void GpuPoints::pad(std::span<const float> vectors, float* to) const {
  for (size_t at = 0; at < vectors.size(); at += dims_, to += stride_)
    std::fill(std::copy_n(&vectors[at], dims_, to), to + stride_, 0);
}

void GpuPoints::load(size_t first, std::span<const float> vectors, cpu::ThreadPool& threads) {
  assert(first % kResidentTile == 0);
  const size_t row_bytes = stride_ * sizeof(float);
  const size_t task_rows = groups_for(kCopyTaskBytes, row_bytes);
  device_.in_pieces(
      vectors.size() / dims_, round_up(device_.piece_items(row_bytes), kResidentTile),
      [&](Transfer& transfer, size_t from, size_t to) {
        transfer.input<float>((to - from) * stride_, [&](float* staged) {
          threads.run(groups_for(to - from, task_rows), [&](size_t task, size_t /*thread*/) {
            const size_t row = from + task * task_rows;
            pad(vectors.subspan(row * dims_, std::min(task_rows, to - row) * dims_),
                staged + (row - from) * stride_);
          });
        });
        transfer.upload(reinterpret_cast<std::byte*>(vectors_.values + (first + from) * stride_));
        encode(transfer, vectors_, nullptr, codes_, first + from, first + to);
        return [] {};
      });
}

void GpuPoints::write_bytes(std::byte* to, std::span<const std::byte> bytes) {
  device_.in_pieces(bytes.size(), device_.piece_items(1),
                    [&](Transfer& transfer, size_t first, size_t last) {
                      transfer.input(bytes.subspan(first, last - first));
                      transfer.upload(to + first);
                      return [] {};
                    });
}

void GpuPoints::read_bytes(const std::byte* from, std::span<std::byte> bytes) {
  device_.in_pieces(
      bytes.size(), device_.piece_items(1), [&](Transfer& transfer, size_t first, size_t last) {
        const auto slot = transfer.output<std::byte>(last - first);
        transfer.upload();
        transfer.download(slot, from + first);
        return [&, first, slot] { std::ranges::copy(transfer.on_host(slot), &bytes[first]); };
      });
}

void GpuPoints::encode(Transfer& transfer, const DeviceVectors& vectors, const uint32_t* picks,
                       const DeviceCodes& codes, size_t first, size_t last) const {
  transfer.launch(Kernel::kEncode, {round_up(last - first, kResidentTile) / kGroupQuads},
                  EncodeArguments{vectors, picks, centre_, codes, dims_,
                                  static_cast<uint32_t>(first), static_cast<uint32_t>(last)});
}

size_t GpuPoints::rows_against(size_t columns) const {
  return std::min(result_bytes_ / row_result_bytes(columns) / kResidentTile, kMaxGridSide) *
         kResidentTile;
}

size_t GpuPoints::columns_against(size_t rows) const {
  return result_bytes_ * 8 / rows / kResidentTile * kResidentTile;
}

uint32_t GpuPoints::multiply(Transfer& transfer, Kernel kernel, const ProductSide& rows,
                             const ProductSide& columns, float reach) const {
  assert(size_t{rows.count()} * columns.words() * sizeof(RowMask) <= result_bytes_);
  const size_t groups = groups_for(columns.count(), size_t{kGroupColumnTiles} * kResidentTile);
  transfer.launch(kernel, {groups, groups_for(rows.count(), kResidentTile)},
                  ProductArguments{rows, columns, reach,
                                   static_cast<uint32_t>(groups_for(dims_, kSlabDims)), results_});
  return groups;
}

}  // namespace akin::kernels::gpu
