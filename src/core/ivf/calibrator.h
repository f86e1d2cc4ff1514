// Measures an inverted file: it finds the true neighbours of some of its rows, and of queries made
// from those, and then how far among the cells a search must go to meet them. Those rows took no
// part in shaping the cells.
#pragma once

#include "src/core/ivf/calibration.h"
#include "src/core/segment/upkeep.h"

namespace akin {

/// The set has regions. It emits nothing, and pauses every few milliseconds. If there are no rows
/// to measure with, the result leaves every search exact.
Calibration calibrate(const Upkeep& upkeep);

}  // namespace akin
