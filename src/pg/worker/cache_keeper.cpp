#include "src/pg/worker/cache_keeper.h"

#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "kernels/cpu/host.h"
#include "src/protocol/limits.h"

namespace akin::pg {
namespace {

/// A segment takes its whole range of the file even if one page of it is present, and the limit may
/// be raised later. So the file is this many times as large as the machine's memory.
constexpr uint64_t kRangesPerByte = 8;
/// The worker looks at its signals and at the engine so often, even while it makes huge pages.
constexpr double kTurnMs = 20;

/// How many processes the kernel has killed for lack of memory.
uint64_t count_oom_kills() {
  std::ifstream counters("/proc/vmstat");
  uint64_t count = 0;
  for (std::string name; counters >> name >> count;) {
    if (name == "oom_kill") return count;
  }
  return 0;
}

}  // namespace

const char* CacheKeeper::open(const protocol::Limits& limits) {
  try {
    if (!cache_)
      cache_.emplace(protocol::Arena::create(kRangesPerByte * kernels::cpu::usable_memory()));
    oom_kills_ = count_oom_kills();
    set_limits(limits);
    return nullptr;
  } catch (const std::exception& error) {
    failure_ = error.what();
    return failure_.c_str();
  }
}

void CacheKeeper::close() {
  if (!cache_) return;
  cache_->arena().table().closed = true;
  cache_->arena().table().capacity = 0;
  cache_->trim(0);
}

void CacheKeeper::set_limits(const protocol::Limits& limits) {
  if (!cache_) return;
  const uint64_t limit = memory_limit(limits, false, kernels::cpu::usable_memory());
  cache_->arena().table().capacity = limit - protocol::working_memory(limit, false);
  cache_->trim(cache_->arena().engine().reserved);
}

bool CacheKeeper::maintain() {
  if (!cache_) return false;
  protocol::EngineArea& engine = cache_->arena().engine();
  cache_->trim(std::max<uint64_t>(engine.reserved, engine.peak_reserved.exchange(0)));
  return cache_->make_huge_pages(kTurnMs);
}

void CacheKeeper::engine_ended(int wait_status) {
  if (!cache_) return;
  protocol::EngineArea& engine = cache_->arena().engine();
  engine.reserved = 0;
  for (std::atomic<uint32_t>& pins : engine.pins) pins = 0;
  if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL &&
      count_oom_kills() > oom_kills_)
    cache_->trim(UINT64_MAX);
}

}  // namespace akin::pg
