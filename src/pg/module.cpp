// What happens when the library loads, which may be in the middle of planning a query.

#include "src/pg/executor/join/lookahead.h"
#include "src/pg/executor/read_ahead.h"
#include "src/pg/executor/scan/node.h"
#include "src/pg/planner/joins.h"
#include "src/pg/planner/paths.h"
#include "src/pg/settings.h"

extern "C" {

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init() {  // NOLINT(bugprone-reserved-identifier): the server's name
  akin::pg::define_settings();
  RegisterCustomScanMethods(&akin::pg::kSearchScanMethods);
  RegisterCustomScanMethods(&akin::pg::kLookaheadScanMethods);
  akin::pg::install_planner_hook();
  akin::pg::install_join_hook();
  akin::pg::install_executor_hook();
}
}
