// Vector queries against segments. One product serves all the queries, each over its own rows.
//
// An approximate search probes the nearest cells, by their coarse forms where there are any. An
// exact one finds a limit in the nearest cells, drops the regions and cells whose radii put them
// past it, then the strips whose coarse forms do, and scans what is left. Rows in no cell are
// always scanned.
#pragma once

#include "src/core/ivf/inverted_file.h"
#include "src/core/search.h"

namespace akin {

SearchResults search_vectors(kernels::Device& device, SegmentReader& reader,
                             const InvertedFile& file, std::span<const Search* const> searches,
                             CellUse cell_use);

}  // namespace akin
