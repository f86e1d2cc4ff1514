// Measures an inverted file: it finds the true neighbours of some of its rows, and then how far
// among the cells a search must go to meet them. Those rows took no part in shaping the cells.
#pragma once

#include "src/core/ivf/calibration.h"
#include "src/core/segment/upkeep.h"

namespace akin {

/// The set has regions. It emits nothing, and pauses every few milliseconds. The result has no
/// dimensions if there were no rows to measure with.
Calibration calibrate(const Upkeep& upkeep);

}  // namespace akin
