// The search as a CustomScan: the executor's callbacks, parallel workers and EXPLAIN.
#pragma once

#include "src/pg/executor/scan/search_plan.h"

extern "C" {
#include <nodes/extensible.h>
}

namespace akin::pg {

inline constexpr const char* kSearchNodeName = "AkinSearch";

extern const CustomScanMethods kSearchScanMethods;

}  // namespace akin::pg
