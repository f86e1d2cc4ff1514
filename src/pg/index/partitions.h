// The indexes that a function's argument stands for: one, or those of all its partitions.
#pragma once

#include "src/pg/server.h"

namespace akin::pg {

/// Raises an error for anything but a valid akin index. Skips the unlogged ones on a standby, where
/// they have no pages.
/// `authorise` gets the index's table before any lock is taken.
void for_each_partition(Oid index, void (*authorise)(Oid table),
                        const std::function<void(Relation index)>& visit);

}  // namespace akin::pg
