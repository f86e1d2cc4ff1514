#include "kernels/cpu/device.h"

#include <sys/mman.h>

#include <memory_resource>

#include "kernels/cpu/dispatch.h"
#include "kernels/cpu/host.h"
#include "kernels/cpu/scan/scan.h"

namespace akin::kernels::cpu {
namespace {

/// Large enough to hide the start of a stream, small enough to balance the threads.
constexpr size_t kTaskBytes = size_t{512} << 10;
constexpr size_t kHugePage = size_t{2} << 20;

/// Less is done sooner than another thread wakes.
constexpr size_t kLoneBytes = size_t{1536} << 10;
/// So many queries take as long again as reading their blocks.
constexpr size_t kQueriesPerRead = 8;
/// However many the queries, a task reads half of kTaskBytes, to have blocks to prefetch.
constexpr size_t kMostReads = 2;

/// Holds the bookkeeping of a scan for a few queries, which then needs no allocation.
constexpr size_t kScanStackBytes = 2048;

/// Cuts a job's blocks into tasks of about one cost. Returns where each starts, and then the end.
std::pmr::vector<uint32_t> task_starts(const ScanJob& job, std::pmr::memory_resource* memory) {
  std::pmr::vector<uint32_t> starts(1, 0, memory);
  size_t total = 0;
  size_t in_task = 0;
  for (size_t i = 0; i < job.parts.size(); ++i) {
    const ScanPart& part = job.parts[i];
    const size_t strip_bytes = job.bytes_of_block() / kBlockStrips;
    const size_t reads = 1 + QueryList(job, i).size() / kQueriesPerRead;
    for (uint32_t block = 0; block < blocks_for(part.rows); ++block) {
      if (in_task >= kTaskBytes) {
        starts.push_back(part.first_block + block);
        in_task = 0;
      }
      const size_t bytes = strip_bytes * Strips(nullptr, job.live_rows(part, block)).count;
      in_task += bytes * std::min(reads, kMostReads);
      total += bytes * reads;
    }
  }
  if (total < kLoneBytes) starts.resize(1);
  starts.push_back(job.blocks());
  return starts;
}

}  // namespace

void CpuDevice::set_threads(size_t threads) {
  if (threads != pool_->size()) pool_ = std::make_unique<ThreadPool>(threads);
}

DeviceInfo CpuDevice::info() const {
  return {processor_name(),
          std::string(name_of(instruction_set)) + ", " + std::to_string(pool_->size()) +
              (pool_->size() == 1 ? " thread" : " threads"),
          usable_memory()};
}

DeviceBytes CpuDevice::upload(std::span<const std::byte> bytes) {
  // Large buffers bypass malloc, so that evicting one really returns its memory.
  const size_t size = bytes.size();
  DeviceBytes copy;
  if (size < kHugePage / 16) {
    constexpr std::align_val_t kAlignment{64};
    copy = {static_cast<std::byte*>(operator new(size, kAlignment)),
            [](std::byte* p) { operator delete(p, kAlignment); }};
  } else {
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    madvise(pages, size, MADV_HUGEPAGE);
    copy = {static_cast<std::byte*>(pages), [size](std::byte* p) { munmap(p, size); }};
  }
  std::copy(bytes.begin(), bytes.end(), copy.get());
  return copy;
}

ScanResult CpuDevice::scan(const ScanJob& job) {
  std::array<std::byte, kScanStackBytes> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  const std::pmr::vector<uint32_t> starts = task_starts(job, &memory);
  const size_t tasks = starts.size() - 1;
  const size_t threads = tasks == 1 ? 1 : pool_->size();
  const size_t queries = job.selections.size();
  // Starting where the last scan ended finds that end still in the processor's cache.
  backwards_ = !backwards_;

  std::pmr::vector<std::atomic<float>> limits(queries, &memory);
  for (size_t query = 0; query < queries; ++query)
    limits[query].store(job.selections[query].limit, std::memory_order_relaxed);
  std::pmr::vector<Tally> tallies(&memory);  // [thread][query]
  tallies.reserve(threads * queries);
  for (size_t i = 0; i < threads * queries; ++i)
    tallies.push_back({Selector<Key>(job.selections[i % queries].count), &limits[i % queries]});

  const auto scan_task = [&](size_t turn, size_t thread) {
    const size_t task = backwards_ ? tasks - 1 - turn : turn;
    scan_blocks(job, starts[task], starts[task + 1],
                std::span(tallies).subspan(thread * queries, queries));
  };
  pool_->run(tasks, std::cref(scan_task));

  ScanResult result;
  result.keys.reserve(queries);
  for (size_t query = 0; query < queries; ++query) {
    Selector<Key>& merged = tallies[query].best;
    for (size_t thread = 1; thread < threads; ++thread)
      merged.absorb(tallies[thread * queries + query].best);
    result.keys.push_back(merged.take());
  }
  return result;
}

}  // namespace akin::kernels::cpu
