// Detoasts many values of one table faster than the server does one by one.
//
// The server opens the TOAST table and descends its index for each value. This keeps both open,
// and when values come in the order in which they were stored, it reads them as one batch, in a
// single pass over the index.
#pragma once

#include "src/pg/server.h"

namespace akin::pg {

class Detoaster {
 public:
  enum Access { kScattered, kTableOrder };

  /// What it opens lives in the current memory context.
  explicit Detoaster(Access access) : access_(access) {}

  /// The value with a plain four-byte header. It is valid until the next call, and no longer than
  /// `value` and the current memory context are.
  const varlena* detoast(Datum value);

  /// Must be called unless the transaction aborts. The detoaster may be used again afterwards.
  void close();

 private:
  void open(Oid toast_table);
  bool fetch(const varatt_external& pointer, char* to);
  void seek(Oid value, bool onwards);
  bool advance_to(Oid value);
  void pin(BlockNumber block);
  size_t copy_chunk(Oid value, int32 number, std::span<char> to);

  Access access_;
  MemoryContext context_ = CurrentMemoryContext;
  std::vector<char> copy_;

  Relation table_ = nullptr;
  Relation* indexes_ = nullptr;
  int index_count_ = 0;
  SnapshotData snapshot_ = {};
  IndexScanDesc scan_ = nullptr;
  BufferAccessStrategy strategy_ = nullptr;
  BlockNumber blocks_ = 0;  // when it was opened, if it is read in the table's order
  Buffer buffer_ = InvalidBuffer;
  Buffer ahead_ = InvalidBuffer;  // the block after buffer_, during a batch
  Oid last_value_ = InvalidOid;
  int run_ = 0;  // how many values in a row lay just past their predecessor
};

}  // namespace akin::pg
