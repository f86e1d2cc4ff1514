// The wide filters are the only kernels that need not work: the portable one can do their job.
// They are checked before the first batch that could use them, since most engines never see one.

#include <stdexcept>
#include <utility>

#include "kernels/gpu/device.h"
#include "kernels/selftest/self_test.h"

namespace akin::kernels::gpu {

void GpuDevice::check_wide_filters() {
  if (!properties_.has(kWideKernels) || std::exchange(wide_filters_checked_, true)) return;
  const KernelSet missing = properties_.missing;
  const auto agree = [&](const ScanJob& /*on_host*/, const ScanJob& job) {
    properties_.missing = missing | kWideKernels;
    const ScanResult portable = scan(job);
    properties_.missing = missing;
    return scan(job).keys == portable.keys;
  };
  // On one multiprocessor, and after a short first stage, a dozen blocks reach them.
  const uint32_t multiprocessors = std::exchange(properties_.multiprocessors, 1);
  const Tuning tuning = std::exchange(tuning_, {.wide_queries = 1, .first_stage_rows = 1});
  ScanTrial trial{.dims = 133, .part_rows = {600, 130}, .selections = {}, .one_metric = true};
  bool work = true;
  try {
    for (const size_t queries : {kWideQueries / 2 + 3, kManyQueries - 3}) {
      trial.selections.assign(queries, {2});
      work = work && check_scan(*this, trial, agree);
    }
  } catch (const std::bad_alloc&) {
    wide_filters_checked_ = false;  // a later scan will try again
  } catch (const std::runtime_error&) {
    work = false;  // if that has lost the device, the scan that follows will say so
  }
  properties_.multiprocessors = multiprocessors;
  tuning_ = tuning;
  properties_.missing = missing;
  if (!wide_filters_checked_) throw std::bad_alloc();
  if (!work) properties_.missing |= kWideKernels;
  properties_.info.capability += work ? " with wgmma" : " whose wgmma kernel failed its check";
}

}  // namespace akin::kernels::gpu
