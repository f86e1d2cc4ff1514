// A node over a join's outer side. It reads rows ahead, and tells the searches on the inner side
// which queries are coming. That is only a hint: a search is right without it.
//
// The plan's custom_exprs hold the query, and perhaps the threshold, as expressions of an outer
// row. Its custom_private lists the parameters in which the searches look for a Lookahead.
#pragma once

#include "src/pg/server.h"

extern "C" {
#include <nodes/extensible.h>
}

namespace akin::pg {

struct Lookahead {
  struct Row {
    MinimalTuple tuple;
    NullableDatum query;
    NullableDatum threshold;
  };

  bool has_thresholds = false;
  std::vector<Row> rows;
  uint64 first = 0;    ///< the number of rows[0]; numbers never repeat
  uint64 current = 0;  ///< the number of the row that is being joined

  /// Null unless it has been read.
  const Row* row(uint64 number) const {
    return number - first < rows.size() ? &rows[number - first] : nullptr;
  }
};

inline constexpr const char* kLookaheadNodeName = "AkinBatch";

extern const CustomScanMethods kLookaheadScanMethods;

}  // namespace akin::pg
