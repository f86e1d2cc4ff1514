// A backend's mapping of the worker's shared cache. Nothing here waits for another process.
#pragma once

#include "src/protocol/cache/shared_cache.h"

namespace akin::pg {

/// Null while the cluster has none. It does not raise errors.
std::shared_ptr<protocol::SharedCache> attached_cache();

/// Asks for a worker if there is no cache, so that later searches find one.
void request_cache();

/// For the index to call when it retires a segment, whose memory is then free within a second or
/// so. Searches that are reading it are not disturbed. It does not raise errors.
void forget_segment(const SegmentId& id);

}  // namespace akin::pg
