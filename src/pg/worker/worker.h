// The background worker, of which a cluster has at most one, and how backends find it.
#pragma once

namespace akin::pg {

// Relative to the data directory. Base backups leave out what is in pg_stat_tmp.
inline constexpr const char* kSocketPath = "pg_stat_tmp/akin.sock";
inline constexpr const char* kLockPath = "pg_stat_tmp/akin.lock";

bool worker_is_running();

/// Asks the postmaster for a worker, and returns false if no slot is free. If several start at
/// once, all but one exit.
bool request_worker();

}  // namespace akin::pg
