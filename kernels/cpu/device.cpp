#include "kernels/cpu/device.h"

#include <sys/mman.h>

#include <numeric>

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

struct Slice {
  ScanPart part;
  std::span<const uint32_t> query_list;
};

/// A scan's parts, cut up and gathered into tasks of about one size.
struct Tasks {
  explicit Tasks(const ScanJob& job) {
    if (job.query_lists.empty()) everyone.resize(job.selections.size());
    std::iota(everyone.begin(), everyone.end(), 0);
    const size_t bytes = block_bytes(job.dims);
    const auto most = static_cast<uint32_t>(std::max<size_t>(1, kTaskBytes / bytes));
    size_t total = 0;
    size_t in_task = 0;
    for (size_t i = 0; i < job.parts.size(); ++i) {
      const ScanPart& part = job.parts[i];
      std::span<const uint32_t> query_list = everyone;
      if (everyone.empty())
        query_list = job.query_lists.first(job.query_list_ends[i])
                         .subspan(i == 0 ? 0 : job.query_list_ends[i - 1]);
      for (uint32_t first = 0; first < blocks_for(part.rows); first += most) {
        const uint32_t rows = std::min(most * kBlockRows, part.rows - first * kBlockRows);
        if (2 * in_task >= kTaskBytes) {
          starts.push_back(slices.size());
          in_task = 0;
        }
        slices.push_back({{part.blocks + first * bytes, rows, part.first_block + first, part.frame},
                          query_list});
        const size_t cost = blocks_for(rows) * bytes * (1 + query_list.size() / kQueriesPerRead);
        in_task += cost;
        total += cost;
      }
    }
    if (total < kLoneBytes) starts.resize(1);
    starts.push_back(slices.size());
  }

  size_t size() const { return starts.size() - 1; }

  std::vector<uint32_t> everyone;
  std::vector<Slice> slices;
  std::vector<size_t> starts{0};
};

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
  const Tasks tasks(job);
  // Starting where the last scan ended finds that end still in the processor's cache.
  backwards_ = !backwards_;

  std::vector<std::atomic<float>> limits(job.selections.size());
  std::vector<std::vector<Tally>> tallies(tasks.size() == 1 ? 1 : pool_->size());
  for (size_t query = 0; query < limits.size(); ++query) {
    limits[query] = job.selections[query].limit;
    for (auto& of_thread : tallies)
      of_thread.push_back({Selector<Key>(job.selections[query].count), &limits[query]});
  }
  pool_->run(tasks.size(), [&](size_t turn, size_t thread) {
    const size_t task = backwards_ ? tasks.size() - 1 - turn : turn;
    for (size_t i = tasks.starts[task]; i < tasks.starts[task + 1]; ++i) {
      scan_part(job, tasks.slices[i].part, tasks.slices[i].query_list, tallies[thread]);
    }
  });

  ScanResult result;
  for (size_t query = 0; query < job.selections.size(); ++query) {
    Selector<Key>& merged = tallies[0][query].best;
    for (size_t thread = 1; thread < tallies.size(); ++thread) {
      merged.absorb(tallies[thread][query].best);
    }
    result.keys.push_back(merged.take());
  }
  return result;
}

}  // namespace akin::kernels::cpu
