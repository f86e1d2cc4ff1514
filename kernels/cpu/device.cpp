#include "kernels/cpu/device.h"

#include <sys/mman.h>

#include "kernels/cpu/dispatch.h"
#include "kernels/cpu/host.h"
#include "kernels/cpu/scan.h"
#include "kernels/stopwatch.h"

namespace akin::kernels::cpu {
namespace {

/// Large enough to hide the start of a stream, small enough to balance the threads.
constexpr size_t kTaskBytes = size_t{512} << 10;
constexpr size_t kHugePage = size_t{2} << 20;

std::vector<ScanPart> split(const ScanJob& job) {
  const size_t bytes = block_bytes(job.dims);
  const auto blocks = static_cast<uint32_t>(std::max<size_t>(1, kTaskBytes / bytes));
  std::vector<ScanPart> tasks;
  for (const ScanPart& part : job.parts) {
    for (uint32_t first = 0; first < blocks_for(part.rows); first += blocks) {
      const uint32_t rows = std::min(blocks * kBlockRows, part.rows - first * kBlockRows);
      tasks.push_back({part.blocks + first * bytes, rows, part.first_block + first, part.frame});
    }
  }
  return tasks;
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
  const Stopwatch stopwatch;
  std::vector<ScanPart> tasks = split(job);
  // Starting where the last scan ended finds that end still in the processor's cache.
  if (backwards_) std::reverse(tasks.begin(), tasks.end());
  backwards_ = !backwards_;

  std::vector<std::atomic<float>> limits(job.selections.size());
  std::vector<std::vector<Tally>> tallies(pool_->size());
  for (size_t query = 0; query < limits.size(); ++query) {
    limits[query] = job.selections[query].limit;
    for (auto& of_thread : tallies)
      of_thread.push_back({Selector<Key>(job.selections[query].count), &limits[query]});
  }
  pool_->run(tasks.size(),
             [&](size_t task, size_t thread) { scan_part(job, tasks[task], tallies[thread]); });

  ScanResult result;
  for (size_t query = 0; query < job.selections.size(); ++query) {
    Selector<Key>& merged = tallies[0][query].best;
    for (size_t thread = 1; thread < tallies.size(); ++thread) {
      merged.absorb(tallies[thread][query].best);
    }
    result.keys.push_back(merged.take());
  }
  result.timing.kernel_ms = stopwatch.ms();
  return result;
}

}  // namespace akin::kernels::cpu
