// The steps that keep an index fresh. Each is one revision of bounded size, whose work the codecs
// choose and do. The caller holds the upkeep lock, or is building the index.
#pragma once

#include "src/pg/index/revision.h"

namespace akin::pg {

/// Moves the tail's rows into segments, and returns how many there were.
uint64 seal_tail(Relation index);

/// Drops some dead rows, if that is worth it and the index has the credit. Returns whether it did.
bool purge_once(Relation index);

/// Seals the tail if that is due, and then merges in proportion, or else once. Returns whether
/// there was anything to do.
bool keep_up(Relation index);

/// Fits the quantisers and calibrations of an index that has just been given its segments.
void finish_build(Relation index, size_t threads);

}  // namespace akin::pg
