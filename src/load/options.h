// akin-load's command line.
#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "src/core/sequence/sequence.h"

namespace akin::load {

enum class Format { kFasta, kFastq, kNpy, kFvecs };

inline bool holds_vectors(Format format) {
  return format == Format::kNpy || format == Format::kFvecs;
}

class UsageError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Options {
  enum Password { kIfNeeded, kNever, kAlways };

  std::map<std::string, std::string> connection;  ///< libpq's keywords
  std::string database;  ///< a name, a connection string or a URI; empty for the default
  Password password = kIfNeeded;
  std::string table;
  bool create = false;
  bool quiet = false;
  Format format = Format::kFasta;
  std::optional<Alphabet> alphabet;
  std::vector<std::string> columns;  ///< empty for the defaults
  std::vector<std::string> files;
};

/// Nothing if it printed the help or the version.
std::optional<Options> parse_options(int count, char** arguments);

}  // namespace akin::load
