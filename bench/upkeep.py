"""An index on a table that keeps changing: its WAL, its searches, its size and its latencies."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import faiss
import numpy as np

from database import Database, encode_all
from datasets import Matrix
from report import heading, row
from text_table import (
    RECALL,
    akin_search,
    compare_latencies,
    compare_searches,
    create_indexed,
    insert,
    latencies_ms,
    queries,
    settle,
    sized,
    text,
    text_rows,
)
from vectors import MB

ROWS = sized(100_000)
WAL_TABLE_ROWS = (ROWS, 10 * ROWS)
TOPICS = 64
INSERTERS = 4
LOAD_SECONDS = 10
# More than an inserter sends in LOAD_SECONDS, so that it repeats no row.
ROWS_AN_INSERTER = sized(150_000)


def wal_bytes(database: Database, work: Callable[[], object]) -> tuple[float, float]:
    """What the work and the upkeep after it log for the pages of ours_v, and for those of ours.

    A checkpoint comes first, so each page's first change is logged with its full image.
    """
    database.run("CREATE EXTENSION IF NOT EXISTS pg_walinspect")
    database.run("CHECKPOINT")
    database.run("SELECT pg_create_physical_replication_slot('keep_wal', true, true)")
    ((start,),) = database.rows("SELECT pg_current_wal_insert_lsn()")
    work()
    settle(database)
    database.run("SELECT pg_switch_wal()")  # which flushes it
    ((index, table),) = database.rows(
        "SELECT sum(record_length) FILTER (WHERE strpos(block_ref, index) > 0),"
        " sum(record_length) FILTER (WHERE strpos(block_ref, heap) > 0)"
        " FROM pg_get_wal_records_info(%s, pg_current_wal_flush_lsn()),"
        " concat('/', pg_relation_filenode('ours_v'), ' ') index,"
        " concat('/', pg_relation_filenode('ours'), ' ') heap",
        start,
    )
    database.run("SELECT pg_drop_replication_slot('keep_wal')")
    return float(index or 0), float(table or 0)


def index_bytes(database: Database, table: str) -> float:
    return database.number(f"SELECT pg_indexes_size('{table}')")


def insert_wal() -> None:
    heading("The index's WAL for each new row, with upkeep and then a VACUUM")
    database = Database()
    for rows in WAL_TABLE_ROWS:
        create_indexed(database, "ours", text_rows(0, rows))

        def grow(first: int, last: int) -> None:
            insert(database, "ours", text_rows(first, last), first)
            database.run("VACUUM ours")

        loaded, logged = rows, np.zeros(2)
        for percent in (2, 10, 50):
            last = rows + rows * percent // 100
            logged += wal_bytes(database, partial(grow, loaded, last))
            loaded = last
            index, table = logged / (loaded - rows) / 1000
            row(f"{rows:,} rows grow by {percent}%", "kB", index, "the table's WAL", table)
    database.run("DROP TABLE ours")


def vacuum_wal() -> None:
    heading("The index's WAL for one VACUUM, with upkeep")
    database = Database()
    vacuum = partial(database.run, "VACUUM (INDEX_CLEANUP on) ours")
    for rows in WAL_TABLE_ROWS:
        create_indexed(database, "ours", text_rows(0, rows))
        mb_a_row = index_bytes(database, "ours") / rows / MB
        added = rows // 50
        insert(database, "ours", text_rows(rows, rows + added), rows)
        settle(database)
        logged = wal_bytes(database, vacuum)[0] / MB
        row(f"{rows:,} rows, 2% new", "MB", logged, "their share of the index", added * mb_a_row)
        deleted = 0
        for permille in (1, 10, 100, 300):
            deleted += permille
            changed = database.number(
                f"WITH gone AS (DELETE FROM ours WHERE abs(hashint4(id) % 1000) < {deleted}"
                " RETURNING 1) SELECT count(*) FROM gone"
            )
            logged = wal_bytes(database, vacuum)[0] / MB
            title = f"{rows:,} rows, another {permille / 10:g}% deleted"
            row(title, "MB", logged, "their share of the index", changed * mb_a_row)
    database.run("DROP TABLE ours")


def new_rows() -> None:
    heading(f"Searches of {ROWS:,} rows, of which a tenth are new")
    database, rows, old = Database(), text_rows(0, ROWS), ROWS * 9 // 10
    create_indexed(database, "fresh", rows)
    for table in ("settled", "ours"):
        create_indexed(database, table, rows[:old])
    insert(database, "settled", rows[old:], old)
    database.run("VACUUM settled")
    settle(database)
    insert(database, "ours", rows[old:], old)
    for peer in ("settled", "fresh"):
        compare_searches("no VACUUM", "ours", peer, queries())
    database.run("DROP TABLE ours, settled, fresh")


def beside_fresh_build(database: Database, title: str, rows: Matrix, vectors: Matrix) -> None:
    """Compares ours, which holds `rows` by now, with a new index of them. Drops both."""
    settle(database)
    database.run("ANALYZE ours")
    create_indexed(database, "fresh", rows)
    compare_searches(title, "ours", "fresh", encode_all(vectors))
    sizes = [index_bytes(database, table) / MB for table in ("ours", "fresh")]
    row(f"{title}, size", "MB", sizes[0], "fresh", sizes[1])
    database.run("DROP TABLE ours, fresh")


def by_topic() -> None:
    heading(f"{ROWS:,} rows that arrive by topic, after a build on the first tenth")
    database, rows = Database(), text_rows(0, ROWS)
    kmeans = faiss.Kmeans(rows.shape[1], TOPICS, niter=10, seed=0)
    kmeans.train(rows)
    rows = rows[np.argsort(kmeans.assign(rows)[1], kind="stable")]
    create_indexed(database, "ours", rows[: ROWS // 10])
    insert(database, "ours", rows[ROWS // 10 :], ROWS // 10)
    beside_fresh_build(database, "no VACUUM", rows, text().queries)


def from_empty() -> None:
    heading(f"{ROWS:,} rows in an index that was created empty")
    database, rows = Database(), text_rows(0, ROWS)
    create_indexed(database, "ours", rows[:0])
    insert(database, "ours", rows, 0)
    beside_fresh_build(database, "no VACUUM", rows, text().queries)


def replaced() -> None:
    """A random rotation keeps the texts' neighbours and moves every vector, as a new model does."""
    heading(f"{ROWS:,} rows, all replaced by a rotated copy, a tenth between VACUUMs")
    database, rows = Database(), text_rows(0, ROWS)
    create_indexed(database, "ours", rows)
    noise = np.random.default_rng(0).standard_normal((rows.shape[1], rows.shape[1]), np.float32)
    rotation = np.linalg.qr(noise)[0]
    rows = rows @ rotation
    for ids in np.array_split(np.arange(ROWS), 10):
        database.run(f"DELETE FROM ours WHERE id BETWEEN {ids[0]} AND {ids[-1]}")
        insert(database, "ours", rows[ids], int(ids[0]))
        database.run("VACUUM ours")
    beside_fresh_build(database, "replaced", rows, text().queries @ rotation)


def churn() -> None:
    heading(f"The size of an index of {ROWS:,} rows, with no pause between rounds")
    database, rng = Database(), np.random.default_rng(0)
    for percent, rounds in ((2, 100), (10, 40)):
        create_indexed(database, "ours", text_rows(0, ROWS))
        fresh = index_bytes(database, "ours") / MB
        ids, next_id, count = np.arange(ROWS), ROWS, ROWS * percent // 100
        for done in range(1, rounds + 1):
            places = rng.choice(ROWS, count, replace=False)
            database.run(f"DELETE FROM ours WHERE id IN ({', '.join(map(str, ids[places]))})")
            insert(database, "ours", text_rows(next_id, next_id + count), next_id)
            ids[places] = np.arange(next_id, next_id + count)
            next_id += count
            database.run("VACUUM (TRUNCATE off) ours")
            if done in (rounds // 2, rounds):
                title = f"{done} rounds that replace {percent}% and VACUUM"
                row(title, "MB", index_bytes(database, "ours") / MB, "fresh", fresh)
    database.run("DROP TABLE ours")


def _client(number: int, table: str, pause: float) -> list[float]:
    """The last client searches ours, and the others insert into `table`."""
    step: Callable[[bytes], object]
    if number == INSERTERS:
        step, vectors = akin_search("ours", RECALL).connect(), queries()
    else:
        database, first = Database(), ROWS + number * ROWS_AN_INSERTER
        database.run("SET synchronous_commit = off")
        step = database.inserter(table)
        vectors = encode_all(text_rows(first, first + ROWS_AN_INSERTER))
    step(vectors[-1])  # which loads the library
    _clients_ready.wait()
    return latencies_ms(step, vectors, LOAD_SECONDS, pause)


_processes = multiprocessing.get_context("fork")
_clients_ready = _processes.Barrier(INSERTERS + 1)


def latency() -> None:
    """The unindexed table shows what the machine's own scheduling and writing add."""
    heading(f"{INSERTERS} clients insert single rows into {ROWS:,}, and one searches")
    database, rows = Database(), text_rows(0, ROWS)
    for pace, pause in (("1 ms apart", 0.001), ("flat out", 0)):
        create_indexed(database, "ours", rows)
        database.create("plain", "vec", rows)
        inserts, searches = {}, {}
        for table in ("plain", "ours"):
            database.run("CHECKPOINT")
            with ProcessPoolExecutor(INSERTERS + 1, _processes) as pool:
                client = partial(_client, table=table, pause=pause)
                *inserters, searches[table] = pool.map(client, range(INSERTERS + 1))
            inserts[table] = [ms for times in inserters for ms in times]
        compare_latencies(f"inserts {pace}", inserts["ours"], "no index", inserts["plain"])
        compare_latencies(
            f"searches {pace}", searches["ours"], "inserts go elsewhere", searches["plain"]
        )
    database.run("DROP TABLE ours, plain")


PARTS = {
    "upkeep-wal": insert_wal,
    "upkeep-vacuum": vacuum_wal,
    "upkeep-new": new_rows,
    "upkeep-topics": by_topic,
    "upkeep-empty": from_empty,
    "upkeep-replaced": replaced,
    "upkeep-churn": churn,
    "upkeep-latency": latency,
}
