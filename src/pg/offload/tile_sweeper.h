// Where the tiles of a single alignment are swept: large ones on the engine, the rest here.
#pragma once

#include "kernels/alignment.h"

namespace akin::pg {

/// An akin::Sweep. Cancelling the query makes it throw.
kernels::Peak sweep_tile(const kernels::Scoring& scoring, const kernels::Tile& tile);

}  // namespace akin::pg
