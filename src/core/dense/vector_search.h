// Vector queries against segments. One product serves all the queries, each over its own blocks.
//
// A search with a budget takes the nearest cells. An exact one that prunes finds a limit in the
// nearest cells, drops the cells whose radii put them past it, then the blocks whose coarse forms
// do, and scans what is left. Segments with no cells are always scanned whole.
#pragma once

#include "src/core/search.h"

namespace akin {

SearchResults search_vectors(kernels::Device& device, std::span<const PlacedSegment> segments,
                             std::span<const Search* const> searches, CellUse cell_use);

}  // namespace akin
