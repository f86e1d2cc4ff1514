#include "src/load/connection.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <algorithm>
#include <regex>

namespace akin::load {
namespace {

constexpr size_t kFlushBytes = size_t{1} << 18;
constexpr std::string_view kCopyHeader("PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19);

std::string without_newline(std::string text) {
  text.erase(text.find_last_not_of('\n') + 1);
  return text;
}

template <class Integer>
void append_big_endian(std::string& buffer, Integer value) {
  const Integer swapped = sizeof value == 2 ? htons(value) : htonl(value);
  buffer.append(reinterpret_cast<const char*>(&swapped), sizeof swapped);
}

}  // namespace

Connection::Connection(const Options& options) {
  auto settings = options.connection;
  settings["fallback_application_name"] = "akin-load";
  if (std::getenv("PGCLIENTENCODING") == nullptr) settings["client_encoding"] = "UTF8";
  for (bool prompt = options.password == Options::kAlways;; prompt = true) {
    if (const char* password = prompt ? getpass("Password: ") : nullptr)
      settings["password"] = password;
    std::vector<const char*> keywords;
    std::vector<const char*> values;
    for (const auto& [keyword, value] : settings) {
      keywords.push_back(keyword.c_str());
      values.push_back(value.c_str());
    }
    // libpq lets later keywords win. As in psql, a connection string overrides the other options.
    keywords.insert(keywords.end(), {"dbname", nullptr});
    values.insert(values.end(), {options.database.c_str(), nullptr});
    connection_.reset(PQconnectdbParams(keywords.data(), values.data(), 1));
    if (PQstatus(connection_.get()) == CONNECTION_OK) return;
    if (prompt || options.password == Options::kNever ||
        PQconnectionNeedsPassword(connection_.get()) == 0) {
      throw ServerError(without_newline(PQerrorMessage(connection_.get())), 0);
    }
  }
}

Connection::Rows Connection::take(PGresult* result) {
  const std::unique_ptr<PGresult, void (*)(PGresult*)> owner(result, PQclear);
  if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
    const auto field = [result](int code) {
      const char* text = PQresultErrorField(result, code);
      return std::string(text != nullptr ? text : "");
    };
    std::string message = field(PG_DIAG_MESSAGE_PRIMARY);
    if (message.empty()) message = without_newline(PQerrorMessage(connection_.get()));
    if (!field(PG_DIAG_MESSAGE_DETAIL).empty()) message += '\n' + field(PG_DIAG_MESSAGE_DETAIL);
    const std::string context = field(PG_DIAG_CONTEXT);
    std::smatch row;
    const bool in_copy =
        std::regex_search(context, row, std::regex(R"(COPY [^\n]{1,200}?, \S+ (\d{1,18}))"));
    throw ServerError(message, in_copy ? std::stoull(row[1]) : 0);
  }
  Rows rows(PQntuples(result));
  for (int row = 0; row < PQntuples(result); ++row) {
    for (int column = 0; column < PQnfields(result); ++column) {
      rows[row].emplace_back(PQgetvalue(result, row, column));
    }
  }
  return rows;
}

Connection::Rows Connection::run(const std::string& statement,
                                 const std::vector<std::string>& parameters) {
  std::vector<const char*> values(parameters.size());
  std::ranges::transform(parameters, values.begin(), &std::string::c_str);
  return take(PQexecParams(connection_.get(), statement.c_str(), static_cast<int>(values.size()),
                           nullptr, values.data(), nullptr, nullptr, 0));
}

std::string Connection::quote(const std::string& identifier) {
  return run("SELECT pg_catalog.quote_ident($1)", {identifier})[0][0];
}

Charset Connection::charset() const {
  return charset_named(pg_encoding_to_char(PQclientEncoding(connection_.get())));
}

void Connection::begin_copy(const std::string& table_and_columns) {
  run("COPY " + table_and_columns + " FROM STDIN (FORMAT binary)");
  buffer_ = kCopyHeader;
}

void Connection::copy_row(std::span<const std::string_view> fields) {
  append_big_endian<uint16_t>(buffer_, fields.size());
  for (const std::string_view field : fields) {
    append_big_endian<uint32_t>(buffer_, field.data() == nullptr ? UINT32_MAX : field.size());
    buffer_ += field;
  }
  if (buffer_.size() >= kFlushBytes) flush();
}

/// If sending fails, end_copy() learns why.
void Connection::flush() {
  for (size_t at = 0; at < buffer_.size(); at += kFlushBytes) {
    PQputCopyData(connection_.get(), &buffer_[at],
                  static_cast<int>(std::min(kFlushBytes, buffer_.size() - at)));
  }
  buffer_.clear();
}

void Connection::end_copy() {
  append_big_endian<uint16_t>(buffer_, UINT16_MAX);
  flush();
  PQputCopyEnd(connection_.get(), nullptr);
  take(PQgetResult(connection_.get()));
  while (PGresult* rest = PQgetResult(connection_.get())) PQclear(rest);
}

}  // namespace akin::load
