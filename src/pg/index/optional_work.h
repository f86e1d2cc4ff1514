// Work that an insert or a VACUUM can do without. If VACUUM failed for it, the table would never be
// frozen.
#pragma once

#include "src/pg/server.h"

namespace akin::pg {

/// Runs `work` in a memory context of its own. If it runs out of memory, disk, temporary space or
/// descriptors, this releases all that it held, warns, and returns false. Any other error, such as
/// a cancel, is raised again.
///
/// The caller holds no buffer lock. `work` changes no catalog or setting, and an error at any point
/// leaves the index whole.
bool try_optional_work(Relation index, const std::function<void()>& work);

}  // namespace akin::pg
