// Searches of the same segments, run as one product on each device that holds some of them.
#pragma once

#include "src/engine/fleet.h"

namespace akin::engine {

/// `attachment` goes with the first request. A reply has the best rows of each device.
std::vector<protocol::SearchReply> spread_search(
    Fleet& fleet, std::span<const protocol::SearchRequest* const> requests,
    protocol::Bytes attachment);

}  // namespace akin::engine
