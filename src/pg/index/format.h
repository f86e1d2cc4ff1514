// Indexes that another version of Akin wrote, in another format. They are never read: the planner
// ignores them, and the first change to their table marks them as abandoned. REINDEX replaces them.
#pragma once

#include "src/pg/server.h"

namespace akin::pg {

/// Reads the metapage once for each entry in the relation cache. A damaged metapage counts as
/// current, so that whoever uses it reports the damage.
bool has_current_format(Relation index);

/// The same for the planner, which has locked the index.
bool has_current_format(Oid index);

/// Marks an index of another format so that no version trusts it again. The mark is WAL-logged, and
/// must precede the change to the table that the index will lack.
void abandon(Relation index);

/// For a caller that found another format in the metapage.
[[noreturn]] void report_other_format(Relation index, uint32 version);

}  // namespace akin::pg
