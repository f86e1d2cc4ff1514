// Draws rows from the cells of an inverted file.
#pragma once

#include "src/core/segment/upkeep.h"

namespace akin {

/// Calls visit(segment, slot, vector) for the first row that `accepts` its label at or after each
/// of `count` evenly spaced places. Dead rows are passed over.
void sample_rows(const Upkeep& upkeep, size_t count, bool (*accepts)(uint64_t label),
                 const std::function<void(uint32_t, uint32_t, Floats)>& visit);

}  // namespace akin
