// The background worker, of which a cluster has at most one.
#pragma once

struct BackgroundWorkerHandle;

namespace akin::pg {

/// Asks the postmaster for a worker, and returns null if no slot is free. If several start at once,
/// all but one exit. The handle is in the current memory context.
BackgroundWorkerHandle* request_worker();

bool has_exited(BackgroundWorkerHandle* worker);

}  // namespace akin::pg
