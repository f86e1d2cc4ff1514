// The exception for faults that a user should see. src/pg maps its kind to an SQLSTATE.
#pragma once

#include <stdexcept>
#include <string>

namespace akin {

class Error : public std::runtime_error {
 public:
  enum Kind {
    kSyntax,
    kOutOfRange,
    kBadData,
    kBadParameter,
    kPastLimit,
    kCorrupt,
  };

  Error(Kind kind, const std::string& message, std::string detail = {})
      : std::runtime_error(message), kind_(kind), detail_(std::move(detail)) {}

  Kind kind() const { return kind_; }
  const std::string& detail() const { return detail_; }

 private:
  Kind kind_;
  std::string detail_;
};

}  // namespace akin
