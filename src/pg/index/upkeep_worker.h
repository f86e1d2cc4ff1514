// Background workers that keep up an index, so that inserts need not. One starts when a tail is
// due, and ends once that index has been quiet for a moment.
#pragma once

#include "src/pg/server.h"

namespace akin::pg {

/// Returns whether the index has a worker, or is about to. It has none if no other session can see
/// it, or if enough are at work already, or if the server has no slot.
bool request_upkeep(Relation index);

/// One that was requested may fail to start, as it does for a role that can no longer log in.
bool has_upkeep_worker(Relation index);

/// Sleeps for so long, or until the process is signalled.
void nap(long ms);

}  // namespace akin::pg
