// Rewrites the segments of each shape that has many dead rows, or many that were added since it was
// last arranged. Inserts and scans go on meanwhile. The caller excludes VACUUM.
#pragma once

#include "src/pg/server.h"

namespace akin::pg {

/// Returns how many live rows the index has, if it got as far as counting them. A lack of memory or
/// disk ends the work with a warning, and is no error.
std::optional<double> compact(Relation index);

}  // namespace akin::pg
