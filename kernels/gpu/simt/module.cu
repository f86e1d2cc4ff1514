// The CUDA module, and from the same source the HIP module.

#include <stdexcept>

#include "kernels/gpu/amd_cards.h"
#include "kernels/gpu/gpu.h"
#include "kernels/gpu/simt/align.cuh"
#include "kernels/gpu/simt/distances.cuh"
#include "kernels/gpu/simt/filter_many.cuh"
#include "kernels/gpu/simt/filter_one.cuh"
#include "kernels/gpu/simt/filter_wide.h"
#include "kernels/gpu/simt/local_search.cuh"
#include "kernels/gpu/simt/points.cuh"
#include "kernels/gpu/simt/resident/encode.cuh"
#include "kernels/gpu/simt/resident/link.cuh"
#include "kernels/gpu/simt/resident/list_pairs.cuh"
#include "kernels/gpu/simt/resident/lloyd.cuh"
#include "kernels/gpu/simt/resident/tile_product.cuh"
#include "kernels/gpu/simt/split_codes.cuh"
#include "kernels/gpu/simt/trim.cuh"

namespace akin::kernels::gpu {
namespace {

void check(AKIN_RUNTIME(Error_t) status) {
  if (status == AKIN_RUNTIME(Success)) return;
  static_cast<void>(AKIN_RUNTIME(GetLastError)());  // or a later call would report this error again
  if (status == kOutOfMemory) throw std::bad_alloc();
  throw std::runtime_error(AKIN_RUNTIME(GetErrorString)(status));
}

class VendorStream final : public Stream {
 public:
  explicit VendorStream(unsigned wave_lanes) : wave_lanes_(wave_lanes) {
    check(AKIN_RUNTIME(StreamCreateWithFlags)(&stream_, AKIN_RUNTIME(StreamNonBlocking)));
  }
  VendorStream(const VendorStream&) = delete;
  VendorStream& operator=(const VendorStream&) = delete;
  ~VendorStream() override { static_cast<void>(AKIN_RUNTIME(StreamDestroy)(stream_)); }

  void to_device(std::byte* to, const std::byte* from, size_t bytes) override {
    check(AKIN_RUNTIME(MemcpyAsync)(to, from, bytes, AKIN_RUNTIME(MemcpyHostToDevice), stream_));
  }

  void to_host(std::byte* to, const std::byte* from, size_t bytes) override {
    check(AKIN_RUNTIME(MemcpyAsync)(to, from, bytes, AKIN_RUNTIME(MemcpyDeviceToHost), stream_));
  }

  void within_device(std::byte* to, const std::byte* from, size_t bytes) override {
    check(AKIN_RUNTIME(MemcpyAsync)(to, from, bytes, AKIN_RUNTIME(MemcpyDeviceToDevice), stream_));
  }

  void launch(Kernel kernel, Grid grid, std::span<const std::byte> bytes) override {
    const auto run = [&]<class Arguments>(void (*function)(Arguments), unsigned threads) {
      if (bytes.size() != sizeof(Arguments))
        throw std::logic_error("a kernel has the wrong arguments");
      check(start(function, dim3(grid.x, grid.y), threads, stream_,
                  *reinterpret_cast<const Arguments*>(bytes.data())));
    };
    switch (kernel) {
      case Kernel::kFilterOne:
        return run(filter_one, kFilterThreads);
      case Kernel::kFilterMany:
        return run(filter_many, kFilterThreads);
      case Kernel::kFilterWide:
      case Kernel::kFilterHalfWide:
        return check(start_wide_filter(kernel == Kernel::kFilterHalfWide, dim3(grid.x, grid.y),
                                       stream_,
                                       *reinterpret_cast<const FilterArguments*>(bytes.data())));
      case Kernel::kSplitCodes:
        return run(split_codes, kChunkLoads);
      case Kernel::kTrim:
        return run(trim, kTrimThreads);
      case Kernel::kShortlistBounds:
        return run(shortlist_points<true>, kGroupPoints);
      case Kernel::kShortlistMasks:
        return run(shortlist_points<false>, kGroupPoints);
      case Kernel::kContacts:
        return run(contact_points, kGroupPoints);
      case Kernel::kClear:
        return run(resident::clear_bytes, kResidentThreads);
      case Kernel::kEncode:
        return run(resident::encode_rows, kResidentThreads);
      case Kernel::kMaskPairs:
        return run(resident::mask_pairs, kResidentThreads);
      case Kernel::kGuessNearest:
        return run(resident::guess_nearest, kResidentThreads);
      case Kernel::kMeasureOwn:
        return run(resident::measure_own, kResidentThreads);
      case Kernel::kSettleLabels:
        return run(resident::settle_labels, kResidentThreads);
      case Kernel::kMovePoints:
        return run(resident::move_points, kResidentThreads);
      case Kernel::kTakeMeans:
        return run(resident::take_means, kResidentThreads);
      case Kernel::kListPairs:
        return run(resident::list_pairs, kResidentThreads);
      case Kernel::kMeasureGaps:
        return run(resident::measure_gaps, kResidentThreads);
      case Kernel::kLinkPairs:
        return run(resident::link_pairs, kResidentThreads);
      case Kernel::kNorms:
        return run(take_norms, kSumThreads);
      case Kernel::kScale:
        return run(scale_vectors, kSumThreads);
      case Kernel::kSumSquares:
        return run(sum_cells<Summand::kSquaredGap>, kSumThreads);
      case Kernel::kSumProducts:
        return run(sum_cells<Summand::kProduct>, kSumThreads);
      case Kernel::kSumGaps:
        return run(sum_cells<Summand::kGap>, kSumThreads);
      case Kernel::kAlignWide:
        return run(align<Wide, kLaneRows, false>, kAlignThreads);
      case Kernel::kAlignPacked:
        return run(align<Packed, kLaneRows, false>, kAlignThreads);
      case Kernel::kAlignPackedShort:
        return run(align<Packed, kShortLaneRows, false>, kAlignThreads);
      case Kernel::kAlignProfiled:
        return run(align<Packed, kLaneRows, true>, kAlignThreads);
      case Kernel::kLocalSearchWide:
        return run(local_search<Wide>, kSearchThreads);
      case Kernel::kLocalSearchPacked:
        return run(local_search<Packed>, kSearchThreads);
      case Kernel::kSweep:
        return run(sweep_pieces, wave_lanes_);
      case Kernel::kCount:
        break;
    }
    throw std::logic_error("there is no such kernel");
  }

  void flush() override {}
  void synchronise() override { check(AKIN_RUNTIME(StreamSynchronize)(stream_)); }

 private:
  AKIN_RUNTIME(Stream_t) stream_ = nullptr;
  unsigned wave_lanes_;
};

class VendorGpu final : public Gpu {
 public:
  explicit VendorGpu(int ordinal) : ordinal_(ordinal) {
    DeviceProperties found = {};
    check(AKIN_RUNTIME(GetDeviceProperties)(&found, ordinal));
    properties_.info = {found.name, architecture_of(found), found.totalGlobalMem};
    properties_.multiprocessors = found.multiProcessorCount;
    properties_.splits_codes = true;
    if (!has_wide_filter(found)) properties_.missing |= kWideKernels;
    properties_.wave_lanes = found.warpSize;
    properties_.align_waves = kAlignThreads / found.warpSize;
    if (!has_packed_halves(found)) properties_.missing |= kPackedKernels;
  }

  const Properties& properties() const override { return properties_; }
  void activate() override { check(AKIN_RUNTIME(SetDevice)(ordinal_)); }

  DeviceBytes allocate(size_t bytes) override {
    void* memory = nullptr;
    check(AKIN_RUNTIME(Malloc)(&memory, bytes));
    return {static_cast<std::byte*>(memory),
            [](void* held) { static_cast<void>(AKIN_RUNTIME(Free)(held)); }};
  }

  DeviceBytes allocate_pinned(size_t bytes) override {
    void* memory = nullptr;
    check(allocate_host(&memory, bytes));
    return {static_cast<std::byte*>(memory),
            [](void* held) { static_cast<void>(free_host(held)); }};
  }

  std::unique_ptr<Stream> open_stream() override {
    return std::make_unique<VendorStream>(properties_.wave_lanes);
  }

 private:
  int ordinal_;
  Properties properties_;
};

[[maybe_unused]] std::vector<DeviceInfo> discover() {
#ifdef AKIN_HIP_CARDS
  hide_unlisted_amd_cards(AKIN_QUOTE(AKIN_HIP_CARDS));
#endif
  int count = 0;
  check(AKIN_RUNTIME(GetDeviceCount)(&count));
  std::vector<DeviceInfo> devices(count);
  for (int ordinal = 0; ordinal < count; ++ordinal)
    devices[ordinal] = VendorGpu(ordinal).properties().info;
  return devices;
}

[[maybe_unused]] std::unique_ptr<Gpu> open_gpu(int ordinal) {
  return std::make_unique<VendorGpu>(ordinal);
}

}  // namespace
}  // namespace akin::kernels::gpu

#ifndef __HIP_DEVICE_COMPILE__
extern "C" __attribute__((visibility("default"))) const akin::kernels::Backend akin_backend = {
    akin::kernels::kInterfaceVersion, akin::kernels::gpu::discover, akin::kernels::gpu::open_gpu};
#endif
