// akin_check: verifies every page that an index uses, and that each visible row of its table has
// one entry. It blocks no reader or writer.

#include "src/pg/boundary.h"
#include "src/pg/index/handler.h"
#include "src/pg/index/partitions.h"
#include "src/pg/index/tail.h"
#include "src/pg/types/row_decoder.h"

extern "C" {
#include <access/table.h>
#include <access/tableam.h>
#include <access/xact.h>
#include <catalog/index.h>
#include <utils/acl.h>
#include <utils/guc.h>
#include <utils/lsyscache.h>
#include <utils/memutils.h>
#include <utils/syscache.h>
}

namespace akin::pg {
namespace {

class Check {
 public:
  Check(Relation index, ColumnType type) : index_(index), decoder_(type) {}

  /// The snapshot must be older than this call.
  int64 run(Relation table, Snapshot snapshot) {
    read_entries();
    std::ranges::sort(entries_, [](uint64 a, uint64 b) {
      check_for_interrupts();
      return a < b;
    });
    row_context_ = AllocSetContextCreate(CurrentMemoryContext, "akin row", ALLOCSET_DEFAULT_SIZES);
    IndexInfo* info = BuildIndexInfo(index_);
    info->ii_Concurrent = true;  // so that the scan sees just what the snapshot does
    table_index_build_scan(table, index_, info, true, false, callback<match_row>, this,
                           table_beginscan_strat(table, snapshot, 0, nullptr, true, true));
    detoaster_.close();
    return rows_;
  }

 private:
  /// Only one kind has dimensions, so one number of 16 bits tells shapes apart.
  static uint64 entry_of(uint64 label, Shape shape) {
    return label << 16 |
           (shape.dims != 0 ? shape.dims : UINT16_MAX - std::to_underlying(shape.kind));
  }

  /// The entries must all be of one version, or a row that upkeep moves would count twice.
  void read_entries() {
    for (;;) {
      const IndexContents contents(index_, Access::kVerify);
      const Manifest& manifest = contents.version.manifest();
      entries_.clear();
      for (const TailRow& row : contents.tail.rows())
        entries_.push_back(entry_of(row.label, row.shape));
      if (!std::ranges::all_of(manifest.shapes(),
                               [&](Shape shape) { return read_labels(manifest, shape); }))
        continue;
      for (const Manifest::Entry& entry : manifest.segments()) check_bytes(*entry.pages);
      return;
    }
  }

  /// False if a segment is gone. The newest go soonest, so they are read first.
  bool read_labels(const Manifest& manifest, Shape shape) {
    const SegmentSet& set = manifest.set_of(shape);
    std::vector<uint64> labels;
    for (uint32 position = set.members().size(); position-- > 0;) {
      check_for_interrupts();
      const SegmentPages& pages = *manifest.segments()[set[position].number].pages;
      labels.resize(pages.header().rows);
      if (!pages.read_labels(index_, 0, labels)) {
        require_dropped(index_, pages);
        return false;
      }
      for (const RowRange& range : set.superseded_in(position))
        std::fill_n(&labels[range.first], range.rows(), kDeadLabel);
      for (const uint64 label : labels) entries_.push_back(entry_of(label, shape));
    }
    return true;
  }

  void check_bytes(const SegmentPages& pages) const {
    std::vector<std::byte> bytes(pages.header().bytes);
    if (!pages.read(index_, 0, bytes)) return require_dropped(index_, pages);
    if (!std::ranges::equal(view_segment(bytes).head().bytes(), pages.head().bytes()))
      report_damage(index_, pages.extents().front().first);
  }

  static void match_row(Relation index, ItemPointer tid, Datum* values, bool* nulls, bool /*alive*/,
                        void* state) {
    Check& check = *static_cast<Check*>(state);
    MemoryContext caller = MemoryContextSwitchTo(check.row_context_);
    const Shape shape = check.decoder_.read(values[0], nulls[0], &check.detoaster_).shape;
    MemoryContextSwitchTo(caller);
    MemoryContextReset(check.row_context_);

    const uint64 label = label_of(*tid);
    const auto found = std::ranges::lower_bound(check.entries_, label << 16);
    const auto count = std::ranges::lower_bound(check.entries_, (label + 1) << 16) - found;
    ++check.rows_;
    if (count == 1 && *found == entry_of(label, shape)) return;
    ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
            errmsg("index \"%s\" has %s for row (%u,%u)", RelationGetRelationName(index),
                   count == 0   ? "no entry"
                   : count == 1 ? "a wrong entry"
                                : "several entries",
                   ItemPointerGetBlockNumber(tid), ItemPointerGetOffsetNumber(tid)),
            errhint("REINDEX the index."));
  }

  Relation index_;
  RowDecoder decoder_;
  Detoaster detoaster_{Detoaster::kTableOrder};
  MemoryContext row_context_ = nullptr;
  std::vector<uint64> entries_;
  int64 rows_ = 0;
};

void require_ownership(Oid table) {
  const Oid owner = GetSysCacheOid1(RELOID, Anum_pg_class_relowner, ObjectIdGetDatum(table));
  if (!has_privs_of_role(GetUserId(), owner))
    aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(table));
}

/// An index that was built over broken HOT chains does not serve older snapshots.
void require_usable(Relation index, Snapshot snapshot) {
  if (!index->rd_index->indcheckxmin ||
      TransactionIdPrecedes(HeapTupleHeaderGetXmin(index->rd_indextuple->t_data), snapshot->xmin))
    return;
  ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
          errmsg("index \"%s\" is newer than this transaction's snapshot",
                 RelationGetRelationName(index)));
}

int64 check(Relation index) {
  Relation table = table_open(index->rd_index->indrelid, AccessShareLock);
  Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
  if (IsolationUsesXactSnapshot()) require_usable(index, snapshot);

  // The index's expressions run as the table's owner, as they do in REINDEX.
  Oid user = InvalidOid;
  int security = 0;
  GetUserIdAndSecContext(&user, &security);
  SetUserIdAndSecContext(table->rd_rel->relowner, security | SECURITY_RESTRICTED_OPERATION);
  const int settings = NewGUCNestLevel();
  restrict_search_path();

  MemoryContext context =
      AllocSetContextCreate(CurrentMemoryContext, "akin check", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(context);
  const int64 rows = make_owned<Check>(index, indexed_type(index))->run(table, snapshot);
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(context);

  AtEOXact_GUC(false, settings);
  SetUserIdAndSecContext(user, security);
  UnregisterSnapshot(snapshot);
  table_close(table, NoLock);
  return rows;
}

}  // namespace

AKIN_FUNCTION(check) {
  int64 rows = 0;
  for_each_partition(PG_GETARG_OID(0), require_ownership,
                     [&rows](Relation index) { rows += check(index); });
  PG_RETURN_INT64(rows);
}

}  // namespace akin::pg
