// A table's rows one at a time, unscored, for a search that may not read ahead. Its TIDs are those
// of visible rows that passed the pass's filter.
#pragma once

#include "src/pg/executor/sources/candidate_source.h"
#include "src/pg/executor/sources/table_pass.h"

namespace akin::pg {

class SequentialSource final : public CandidateSource {
 public:
  explicit SequentialSource(TablePass& pass) : pass_(pass) {
    statistics().fall_back("the query may stop early, and a later row could raise an error");
  }

  void start(ScanRequest& /*request*/) override {
    close();
    read_all_ = false;
  }

  std::optional<float> watermark() const override {
    return read_all_ ? std::nullopt : std::optional(-INFINITY);
  }

  CandidateRow next() override {
    read_all_ = !pass_.next();
    return read_all_ ? CandidateRow() : CandidateRow{pass_.tid(), -INFINITY};
  }

  void close() override { pass_.close(); }

 private:
  TablePass& pass_;
  bool read_all_ = false;
};

}  // namespace akin::pg
