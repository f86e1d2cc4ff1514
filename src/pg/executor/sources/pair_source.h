// A table's rows in their own order, each with the score of its two sequences, found in batches.
// Its TIDs are those of visible rows that passed the quals ahead of the score.
#pragma once

#include "src/pg/executor/sources/candidate_source.h"
#include "src/pg/executor/sources/table_pass.h"

namespace akin::pg {

class PairSource final : public CandidateSource {
 public:
  PairSource(TablePass& pass, ExprState* query, ExprState* target, ColumnType type)
      : pass_(pass), query_(query), target_(target), decoder_(type) {}

  void start(ScanRequest& request) override;
  std::optional<float> watermark() const override;
  CandidateRow next() override;
  void close() override { pass_.close(); }

 private:
  void read_batch();
  bool add_pair(const Scheme& scheme);
  void score_batch();

  TablePass& pass_;
  ExprState* query_;
  ExprState* target_;
  RowDecoder decoder_;
  const ScanRequest* request_ = nullptr;

  protocol::PairsRequest pairs_;
  protocol::PairsReply reply_;
  uint64 cells_ = 0;
  size_t batch_rows_ = 0;
  std::vector<CandidateRow> rows_;
  size_t position_ = 0;
  bool read_all_ = false;
};

}  // namespace akin::pg
