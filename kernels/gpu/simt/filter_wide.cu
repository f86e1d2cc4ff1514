// The filter for large batches on Hopper. Each multiprocessor keeps one tile of queries in shared
// memory, and streams blocks past it through registers. Its two warpgroups take a block each, so
// that one can multiply while the other judges its products.
//
// Few products are near, and appending one takes a trip to memory. So a warp queues them, and
// appends a full wave at a time.

#include "kernels/gpu/simt/filter_wide.h"

#ifdef AKIN_EMULATOR
#include "warpgroup_stand_in.h"
#else
#include "kernels/gpu/simt/warpgroup.cuh"
#endif

namespace akin::kernels::gpu {
namespace {

constexpr unsigned kWarpgroups = 2;  // the sums take 128 registers, which leaves none for a third
constexpr unsigned kThreads = kWarpgroups * kFilterThreads;

struct NearPair {
  int product;
  uint8_t query;  ///< in the tile
  uint8_t block;  ///< in the group's list
  uint8_t row;
};
static_assert(kWideQueries <= 256 && kThreads <= 256);

template <unsigned kQueries>
struct Shared {
  Judges<kQueries> judges;
  LiveBlock blocks[kThreads];  ///< each thread finds one; those of other frames have no live rows
  NearPair queues[kThreads / kWaveLanes][2 * kWaveLanes];
};

template <unsigned kQueries>
class WideFilter {
 public:
  __device__ WideFilter(const FilterArguments& job, Shared<kQueries>& shared)
      : job_(job), shared_(shared), chunks_(groups_for(steps_for(job.dims), kChunkSteps)) {}

  __device__ void run() {
    for (uint32_t frame = 0; frame < job_.frames; ++frame) {
      load_queries(frame);
      for (uint32_t first = job_.first + blockIdx.y; first < job_.last;
           first += gridDim.y * kThreads) {
        LiveBlock block = find_block(job_, first + threadIdx.x * gridDim.y);
        if (block.frame != frame) block.rows = 0;
        shared_.blocks[threadIdx.x] = block;
        __syncthreads();
        filter_blocks();
        __syncthreads();
      }
    }
  }

 private:
  static constexpr unsigned kSums = kQueries / kManyQueries * kManySums;
  static constexpr unsigned kChunkUnits = kChunkSteps / kUnitSteps * kQueries;

  __device__ void load_queries(uint32_t frame) {
    const uint32_t first = blockIdx.x * kQueries;
    const auto* from = reinterpret_cast<const uint4*>(codes_of(job_, frame));
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < chunks_ * kChunkUnits; i += kThreads) {
      dynamic_shared_memory()[i] =
          __ldg(from + i / kQueries * job_.queries + real_query(job_, first + i % kQueries));
    }
    if (threadIdx.x < kQueries)
      shared_.judges.data()[threadIdx.x] = judge_of(job_, frame, first + threadIdx.x);
    publish_to_tensor_cores();
  }

  /// This warpgroup's first block from `place` on that has live rows, or a place past the list.
  __device__ unsigned live_from(unsigned place) const {
    while (place < kThreads && shared_.blocks[place].rows == 0) place += kWarpgroups;
    return place;
  }

  __device__ SplitBlock codes_at(unsigned place) const {
    return {shared_.blocks[place].bytes, job_.dims};
  }

  __device__ void filter_blocks() {
    // The shuffle shows the compiler that a warp's threads take the same path.
    unsigned place = live_from(shuffle(threadIdx.x / kFilterThreads, 0));
    RowLoads loads = {};
    if (place < kThreads) loads.start(codes_at(place), 0);
    while (place < kThreads) {
      const unsigned next = live_from(place + kWarpgroups);
      // One chunk's product hides the latency of the L2 cache, but not that of memory.
      if (next < kThreads && threadIdx.x % kFilterThreads == 0)
        prefetch_to_l2(shared_.blocks[next].bytes, block_bytes(job_.dims));
      const RowPair rows(shared_.blocks[place]);
      int sums[kSums] = {};
#pragma unroll 1
      for (uint32_t chunk = 0; chunk < chunks_; ++chunk) {
        RowFragments fragments = loads.unpack();
        const bool is_last = chunk + 1 == chunks_;
        loads.start(codes_at(is_last && next < kThreads ? next : place), is_last ? 0 : chunk + 1);
        multiply_in_warpgroup<kQueries>(fragments, dynamic_shared_memory() + chunk * kChunkUnits,
                                        sums);
      }
      judge(rows, sums, place);
      place = next;
    }
    append(queued_);
  }

  __device__ void judge(const RowPair& rows, const int (&sums)[kSums], unsigned place) {
#pragma unroll
    for (unsigned first = 0; first < kSums; first += kManySums) {
      const unsigned first_query = first / kManySums * kManyQueries;
      if (blockIdx.x * kQueries + first_query >= job_.queries) break;
      const auto& some = reinterpret_cast<const int (&)[kManySums]>(sums[first]);
      unsigned near =
          rows.near(job_.metric, some, shared_.judges.data() + first_query, kManyQueries);
      for (unsigned lanes = 0; (lanes = lanes_where(near != 0)) != 0; near &= near - 1) {
        if (near != 0) {
          const unsigned i = lowest_bit(near);
          queue()[queued_ + __popc(lanes & ((1U << wave_lane()) - 1))] = {
              pick(some, i), static_cast<uint8_t>(first_query + sum_query(i)),
              static_cast<uint8_t>(place), static_cast<uint8_t>(sum_row(i))};
        }
        queued_ += __popc(lanes);
        if (queued_ >= kWaveLanes) append(kWaveLanes);
      }
    }
  }

  __device__ NearPair* queue() const { return shared_.queues[threadIdx.x / kWaveLanes]; }

  /// Offers the last so many of the queue, which are at most a wave.
  __device__ void append(unsigned count) {
    queued_ -= count;
    synchronise_wave();
    if (wave_lane() < count) {
      const NearPair pair = queue()[queued_ + wave_lane()];
      const LiveBlock& block = shared_.blocks[pair.block];
      offer(job_, shared_.judges.data()[pair.query], block.terms(pair.row),
            block.number * kBlockRows + pair.row, pair.product);
    }
    synchronise_wave();
  }

  const FilterArguments& job_;
  Shared<kQueries>& shared_;
  uint32_t chunks_;
  unsigned queued_ = 0;
};

template <unsigned kQueries>
__global__ void __launch_bounds__(kThreads, 1) filter_wide(const FilterArguments job) {
  __shared__ Shared<kQueries> shared;
  WideFilter<kQueries>(job, shared).run();
}

}  // namespace

cudaError_t start_wide_filter(bool is_half, dim3 grid, cudaStream_t stream,
                              const FilterArguments& job) {
  const auto kernel = is_half ? filter_wide<kWideQueries / 2> : filter_wide<kWideQueries>;
  cudaLaunchConfig_t config = {};
  config.gridDim = grid;
  config.blockDim = dim3(kThreads);
  config.dynamicSmemBytes = size_t{is_half ? kWideQueries / 2 : kWideQueries} *
                            query_steps(steps_for(job.dims)) * kStepDims;
  config.stream = stream;
  const cudaError_t status =
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kWideTileBytes);
  return status != cudaSuccess ? status : cudaLaunchKernelEx(&config, kernel, job);
}

}  // namespace akin::kernels::gpu
