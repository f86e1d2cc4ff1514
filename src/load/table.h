// The table to load into: creating it, and matching a file's fields with its columns.
#pragma once

#include "src/load/connection.h"

namespace akin::load {

struct Destination {
  std::string table_and_columns;     ///< quoted, for COPY
  std::vector<size_t> fields;        ///< which of a record's fields they take
  std::optional<Alphabet> alphabet;  ///< of the sequence's column
  size_t dims = 0;                   ///< of the vector's column; zero if it takes any
};

/// `dims` is for the column of a table that it creates; zero leaves them open.
Destination prepare_table(Connection& connection, const Options& options, size_t dims);

}  // namespace akin::load
