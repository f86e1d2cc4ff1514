// Keeps an inverted file's projection fit for its rows.
#pragma once

#include "src/core/ivf/axes.h"
#include "src/core/segment/upkeep.h"

namespace akin {

Axes read_axes(const Upkeep& upkeep);

/// Axes that serve the rows so much better than the file's that all their forms are worth writing
/// anew, or else none. It emits nothing.
Axes refit_axes(const Upkeep& upkeep);

}  // namespace akin
