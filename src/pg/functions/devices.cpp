// The function behind the akin_devices view.

#include "kernels/cpu/device.h"
#include "src/pg/boundary.h"
#include "src/pg/valid_text.h"
#include "src/pg/worker/client.h"

extern "C" {
#include <funcapi.h>
#include <utils/builtins.h>
#include <utils/tuplestore.h>
}

namespace akin::pg {
namespace {

enum Column {
  kDevice,
  kBackend,
  kName,
  kCapability,
  kState,
  kMemoryTotal,
  kMemoryLimit,
  kMemoryUsed,
  kJobs,
  kBatches,
  kEnginePid,
  kReason,
  kColumns
};

class Row {
 public:
  Row() { std::ranges::fill(nulls_, true); }

  void set(Column column, Datum value) {
    values_[column] = value;
    nulls_[column] = false;
  }

  /// Empty text stays NULL.
  void set_text(Column column, const char* text) {
    if (*text != '\0') set(column, CStringGetTextDatum(valid_text(text)));
  }

  void set_count(Column column, uint64 count) {
    set(column, Int64GetDatum(static_cast<int64>(count)));
  }

  void add_to(const ReturnSetInfo& result) {
    tuplestore_putvalues(result.setResult, result.setDesc, values_, nulls_);
  }

 private:
  Datum values_[kColumns] = {};
  bool nulls_[kColumns];
};

Row describe(const protocol::DeviceStatus& status, int32 engine_pid) {
  const char* api = api_name(status.device.api);
  const bool numbered = status.device.ordinal != protocol::DeviceChoice::kAny;
  Row row;
  row.set_text(kDevice, numbered ? psprintf("%s:%d", api, status.device.ordinal) : api);
  row.set_text(kBackend, api);
  row.set_text(kName, status.info.name.c_str());
  row.set_text(kCapability, status.info.capability.c_str());
  row.set_text(kState, engine_pid == 0          ? "fallback"
                       : status.on_standby      ? "standby"
                       : status.problem.empty() ? "ready"
                                                : "unusable");
  row.set_count(kMemoryTotal, status.info.memory_total);
  row.set_count(kMemoryLimit, status.memory_limit);
  row.set_count(kMemoryUsed, status.memory_used);
  row.set_count(kJobs, status.jobs);
  row.set_count(kBatches, status.batches);
  if (engine_pid != 0) row.set(kEnginePid, Int32GetDatum(engine_pid));
  row.set_text(kReason, status.problem.c_str());
  return row;
}

}  // namespace

AKIN_FUNCTION(device_status) {
  InitMaterializedSRF(fcinfo, 0);
  auto& reply = *make_owned<protocol::StatusReply>();
  if (const char* failure =
          ask_engine(protocol::StatusRequest(), {}, {.for_restart = true}, reply)) {
    reply = {};
    reply.devices.push_back({.device = {protocol::Api::kCpu},
                             .info = kernels::cpu::CpuDevice(1).info(),
                             .problem = failure});
  }
  for (const protocol::DeviceStatus& status : reply.devices) {
    describe(status, reply.engine_pid)
        .add_to(*reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo));
  }
  return 0;
}

}  // namespace akin::pg
