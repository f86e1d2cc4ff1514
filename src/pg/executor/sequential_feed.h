// A table's rows one at a time, unscored, for a search that may not read ahead. Its TIDs are those
// of visible rows that passed the pass's filter.
#pragma once

#include "src/pg/executor/feed.h"
#include "src/pg/executor/table_pass.h"

namespace akin::pg {

class SequentialFeed final : public Feed {
 public:
  explicit SequentialFeed(TablePass& pass) : pass_(pass) {
    statistics().fall_back("the query may stop early, and a later row could raise an error");
  }

  void start(Quest& /*quest*/) override {
    close();
    read_all_ = false;
  }

  std::optional<float> watermark() const override {
    return read_all_ ? std::nullopt : std::optional(-INFINITY);
  }

  FedRow next() override {
    read_all_ = !pass_.next();
    return read_all_ ? FedRow() : FedRow{pass_.tid(), -INFINITY};
  }

  void close() override { pass_.close(); }

 private:
  TablePass& pass_;
  bool read_all_ = false;
};

}  // namespace akin::pg
