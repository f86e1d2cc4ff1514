// The rows that have been inserted and not yet sealed, as codes where their shape has a quantiser.
// Several backends append at once, each to one of the last few pages.
#pragma once

#include "src/pg/index/manifest_log.h"

namespace akin::pg {

enum class Appended {
  kYes,
  kYesAndDue,      ///< somebody should now see to it that the tail is sealed
  kYesAndOverdue,  ///< and earlier calls for that seem to have gone unheard
  kNoRoom,         ///< not until it has been
};

Appended append_to_tail(Relation index, const ItemPointerData& tid, const Row& row);

/// About how many rows the tail of an index with so many should have when it is sealed.
uint16 due_rows_for(uint64 rows);

struct TailRow : NewRow {
  Shape shape;
};

/// Uses rows while their page is still in the processor's cache, so that they need not be kept.
class TailConsumer {
 public:
  /// Takes all of the rows or none. It must not call the server.
  virtual bool take(std::span<const TailRow> rows) = 0;
  /// Forgets what it has taken, since the tail is about to be read from its start.
  virtual void restart() = 0;

 protected:
  ~TailConsumer() = default;
};

/// A copy of the rows that VACUUM has not removed, and that no consumer took.
class Tail {
 public:
  /// Reads the version's first so many pages. False if they have been sealed and reused since. The
  /// version must outlive the rows.
  bool read(Relation index, const IndexVersion& version, size_t pages, Access access,
            TailConsumer* consumer = nullptr);

  std::span<const TailRow> rows() const { return rows_; }

 private:
  std::unique_ptr<std::byte[]> data_;
  std::vector<TailRow> rows_;
};

/// All that an index had at one moment, and perhaps some later rows.
struct IndexContents {
  IndexContents() = default;
  IndexContents(Relation index, Access access, TailConsumer* consumer = nullptr);

  IndexVersion version;
  Tail tail;
};

/// Clears the TIDs that `removes`. The caller holds the upkeep lock.
void sweep_tail(Relation index, const Meta& meta,
                const std::function<bool(const ItemPointerData&)>& removes);

}  // namespace akin::pg
