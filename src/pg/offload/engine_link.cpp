#include "src/pg/offload/engine_link.h"

#include "src/pg/valid_text.h"

extern "C" {
#include <utils/guc.h>
}

namespace akin::pg {

bool EngineLink::settle(const char* failure, const protocol::Outcome& outcome, double ms,
                        bool essential) {
  if (failure == nullptr && !outcome.failure.empty()) failure = outcome.failure.c_str();
  if (failure == nullptr) {
    if (!outcome.device.empty())
      strlcpy(statistics.device, outcome.device.c_str(), sizeof statistics.device);
    statistics.timing += {std::max(0.0, ms - outcome.kernel_ms), outcome.kernel_ms};
    return true;
  }
  if (essential) {
    ereport(
        ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
        errmsg("device \"%s\" is not available: %s", GetConfigOption("akin.device", false, false),
               valid_text(failure)),
        errhint("See akin_devices, and set akin.device to a device that is ready, or to auto."));
  }
  statistics.fall_back(failure);
  return false;
}

}  // namespace akin::pg
