// Rows from an akin index, for one search.
#pragma once

#include "src/pg/executor/sources/segment_source.h"

namespace akin::pg {

class IndexSource final : public SegmentSource {
 public:
  IndexSource(Relation index, Snapshot snapshot) : index_(index), snapshot_(snapshot) {}

 private:
  uint64 survey() override;
  uint32 first_round(uint64 rows) override;
  void collect(uint32 count) override;

  void bound_encoded_rows();

  Relation index_;
  Snapshot snapshot_;
  std::vector<Candidate> encoded_;  // the tail's rows that the request scores by their codes
  std::optional<Found> found_;
};

}  // namespace akin::pg
