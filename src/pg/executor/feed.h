// A stream of rows in order of their lower bounds, which never runs dry before the table does.
//
// It works in rounds. Each asks for the best n rows afresh, with n growing, and skips those that
// earlier rounds gave. Nothing is assumed to be the same from one round to the next, so a scan may
// change devices on the way.
#pragma once

#include "src/pg/executor/dispatcher.h"

namespace akin::pg {

/// What one scan is looking for.
struct Quest {
  const Query* query;  ///< null if the query is NULL
  float limit;         ///< rows with a greater bound are not wanted
  float null_bound;    ///< for rows whose distance is NULL; NaN if they are not wanted
  bool ordered;        ///< if not, rows may come in any order
  double expected_fetches;

  /// For rows that cannot be scored: NULLs, and rows of other dimensions. Those come first, so
  /// that one which passes the filter raises its error, as it would in a sequential scan.
  float fixed_bound(size_t dims) const {
    return query == nullptr || dims == 0 ? null_bound : -INFINITY;
  }
  bool scores(size_t dims) const { return query != nullptr && dims == query->values().size(); }

  /// A NULL has no values.
  float bound_of(Floats row) const {
    return scores(row.size()) ? query->bound_of(row) : fixed_bound(row.size());
  }
  bool wants(float bound) const { return bound <= limit; }
};

class Feed {
 public:
  Feed() = default;
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  virtual ~Feed() = default;

  /// Starts a scan. The quest's query must outlive it.
  void start(const Quest& quest);

  /// No row that is yet to come has a smaller bound. Nothing once there are no more.
  std::optional<float> watermark() const;

  /// The next row, while there is a watermark. The TID is invalid when there is none just now.
  ItemPointerData next();

  /// Releases what the server would not free by itself.
  virtual void close() {}

  SearchStatistics& statistics() { return dispatcher_.statistics; }

 protected:
  /// Takes stock of the rows, under the scan's snapshot, and returns how many there are.
  virtual uint64 survey() = 0;
  /// Offers `best` every wanted row that could be among the best `count`.
  virtual void collect(uint32 count, Best& best) = 0;
  virtual ItemPointerData tid_of(const Candidate& candidate) = 0;

  Quest quest_ = {};
  Dispatcher dispatcher_;

 private:
  void next_round();

  uint32 count_ = 0;
  std::optional<Best> best_;
  std::vector<Candidate> round_;
  size_t position_ = 0;
  std::optional<float> beyond_round_;  // the watermark past this round's rows
  std::vector<uint64> given_;          // the rows of earlier rounds, sorted
};

}  // namespace akin::pg
