// Rows from one pass over a table with no index. Its TIDs are those of visible rows that passed
// the quals ahead of the distance.
#pragma once

#include "src/pg/executor/sources/ranked_source.h"
#include "src/pg/executor/sources/table_pass.h"

namespace akin::pg {

class HeapSource final : public RankedSource {
 public:
  HeapSource(TablePass& pass, ExprState* column, ColumnType type)
      : pass_(pass), column_(column), decoder_(type) {}

 private:
  uint64 survey() override;

  TablePass& pass_;
  ExprState* column_;
  RowDecoder decoder_;
};

}  // namespace akin::pg
