// A libpq connection, with binary COPY.
#pragma once

#include <libpq-fe.h>

#include <cstdint>
#include <memory>
#include <span>

#include "src/core/formats/charset.h"
#include "src/load/options.h"

namespace akin::load {

class ServerError : public std::runtime_error {
 public:
  ServerError(const std::string& message, uint64_t row)
      : std::runtime_error(message), copy_row(row) {}

  uint64_t copy_row;  ///< the row of a COPY that was refused, from 1; or 0
};

class Connection {
 public:
  using Rows = std::vector<std::vector<std::string>>;

  /// Prompts for a password as psql does.
  explicit Connection(const Options& options);

  Rows run(const std::string& statement, const std::vector<std::string>& parameters = {});
  std::string quote(const std::string& identifier);

  /// Of the text that the server expects.
  Charset charset() const;

  void begin_copy(const std::string& table_and_columns);
  /// A field with no data is NULL.
  void copy_row(std::span<const std::string_view> fields);
  void end_copy();

 private:
  Rows take(PGresult* result);
  void flush();

  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
  std::string buffer_;
};

}  // namespace akin::load
