"""An index that is large, cold, cut into small pieces, or without its engine."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from psycopg.errors import QueryCanceled

import server
from database import Database
from recall import HNSW_CLASSES, MAX_EF_SEARCH, Contender
from report import ROUNDS, figure, heading, row
from text_table import (
    RECALL,
    akin_search,
    cheapest,
    compare_latencies,
    create_index,
    create_indexed,
    latencies_ms,
    queries,
    recall_meter,
    search_ms,
    sized,
    text,
    text_rows,
    tuned_search,
)
from vectors import MB

ROWS = sized(100_000)
MILLION = sized(1_000_000)
PARTITIONS = 200
RESTARTS = 5
# Under the five seconds after which the worker replaces a frozen engine.
FROZEN_SECONDS = 2

BUILD_MEMORY_MB = 512
SEARCH_MEMORY_MB = 6144  # holds the index of ten million rows
ROWS_A_COPY = 100_000
LARGE_QUERIES = 200  # an exact search of ten million rows can take tenths of a second


def beyond_memory() -> None:
    heading(f"{MILLION:,} rows, with `akin.memory_limit` at a quarter of the index")
    database, vectors = Database(), queries()
    create_indexed(database, "ours", text_rows(0, MILLION))
    size = int(database.number("SELECT pg_indexes_size('ours')")) // MB
    searches = {f"`akin.recall` {RECALL}": akin_search("ours", RECALL)}
    searches["exact"] = akin_search("ours", 1)
    times = []
    for limit in (size // 4, 2 * size + 64):
        server.restart(memory_limit=f"{limit}MB")
        warm_up = akin_search("ours", RECALL).connect()
        for vector in vectors:
            warm_up(vector)
        # One at a time, since an exact search would evict what the other keeps.
        times.append([search_ms(vectors, search)[0] for search in searches.values()])
    for name, limited, resident in zip(searches, *times, strict=True):
        row(f"{name}, in {size // 4} MB", "ms", limited, "all resident", resident)
    server.restart()
    Database().run("DROP TABLE ours")


def first_query_ms(contender: Contender, vector: bytes, from_disk: bool) -> float:
    """It includes loading the extension's library and the catalogs."""
    server.restart()
    search = contender.connect()
    if from_disk:
        server.evict_from_page_cache()
    started = time.perf_counter()
    search(vector)
    return (time.perf_counter() - started) * 1000


def after_restart() -> None:
    heading(f"The first query after a restart, on {ROWS:,} rows at a measured recall of {RECALL}")
    database, rows, vectors, operator = Database(), text_rows(0, ROWS), queries(), text().operator
    create_indexed(database, "ours", rows)
    recall = recall_meter("ours", vectors)
    contenders = [tuned_search("ours", recall)]
    if database.has_pgvector():
        database.create("theirs", "vector", rows)
        database.run(f"CREATE INDEX ON theirs USING hnsw (v {HNSW_CLASSES[operator]})")
        efforts = [
            Contender("theirs", operator, "", f"SET hnsw.ef_search = {ef_search}")
            for ef_search in range(10, MAX_EF_SEARCH + 1, 2)
        ]
        contenders.append(cheapest(efforts, recall))
    for title, from_disk in (("from the page cache", False), ("from the disk", True)):
        turns = [
            [first_query_ms(contender, vector, from_disk) for contender in contenders]
            for vector in vectors[:RESTARTS]
        ]
        ours, *theirs = map(statistics.median, zip(*turns, strict=True))
        if theirs:
            row(title, "ms", ours, "pgvector HNSW", theirs[0])
        else:
            print(f"| {title} | {figure(ours)} ms | pgvector is not installed | | |", flush=True)
    Database().run("DROP TABLE IF EXISTS ours, theirs")


def partitions() -> None:
    heading(f"The index's bytes a row, in {PARTITIONS} partitions")
    database = Database()
    create_indexed(database, "whole", text_rows(0, ROWS))
    whole = database.number("SELECT pg_indexes_size('whole')") / ROWS
    for each in (ROWS // PARTITIONS, ROWS // PARTITIONS // 5):
        database.run("CREATE TABLE ours (LIKE whole) PARTITION BY RANGE (id)")
        for first in range(0, PARTITIONS * each, each):
            bounds = f"FROM ({first}) TO ({first + each})"
            database.run(f"CREATE TABLE ours_{first} PARTITION OF ours FOR VALUES {bounds}")
        database.copy("ours", text_rows(0, PARTITIONS * each), 0)
        create_index(database, "ours")
        size = database.number("SELECT sum(pg_indexes_size(relid)) FROM pg_partition_tree('ours')")
        row(f"{each} rows each", "B", size / PARTITIONS / each, f"one table of {ROWS:,}", whole)
        database.run("DROP TABLE ours")
    database.run("DROP TABLE whole")


def load_large(database: Database, rows: int) -> None:
    """Unlogged and frozen as it is loaded, so that the table is written once."""
    with database.connection.transaction():
        database.run(f"CREATE UNLOGGED TABLE ours (id int, v vec({text().rows.shape[1]}))")
        for first in range(0, rows, ROWS_A_COPY):
            chunk = text_rows(first, min(rows, first + ROWS_A_COPY))
            database.copy("ours", chunk, first, freeze=True)
    database.run("ANALYZE ours")


def costs_a_row(rows: int) -> list[float]:
    """Prints the peaks of memory. Returns the ns a row of the build and of two searches."""
    load_large(Database(), rows)
    server.restart(memory_limit=f"{SEARCH_MEMORY_MB}MB")
    database, seconds = Database(), []
    database.run(f"SET maintenance_work_mem = '{BUILD_MEMORY_MB}MB'")
    peak = server.peak_growth_mb(lambda: seconds.append(create_index(database, "ours")))
    title = f"{rows:,} rows, peak memory of"
    row(
        f"{title} a build of {figure(seconds[0])} s",
        "MB",
        peak,
        "`maintenance_work_mem`",
        BUILD_MEMORY_MB,
    )

    server.restart(memory_limit=f"{SEARCH_MEMORY_MB}MB")
    vectors, meters = queries()[:LARGE_QUERIES], []
    peak = server.peak_growth_mb(lambda: meters.append(recall_meter("ours", vectors)))
    row(f"{title} exact searches", "MB", peak, "`akin.memory_limit`", SEARCH_MEMORY_MB)
    searches = tuned_search("ours", meters[0]), akin_search("ours", 1)
    times = [seconds[0] * 1000, *search_ms(vectors, *searches)]
    Database().run("DROP TABLE ours")
    return [ms * 1e6 / rows for ms in times]


def ten_million() -> None:
    heading(f"From {MILLION:,} rows to {10 * MILLION:,}, unlogged")
    small, large = costs_a_row(MILLION), costs_a_row(10 * MILLION)
    names = ("the build", f"a search at a measured recall of {RECALL}", "an exact search")
    for name, ours, theirs in zip(names, large, small, strict=True):
        row(f"{name}, for each of {10 * MILLION:,} rows", "ns", ours, f"of {MILLION:,}", theirs)
    server.restart()


@contextmanager
def busy_engine() -> Iterator[None]:
    """Another connection clusters the whole table, again and again."""
    database, observer, done = Database(), Database(), threading.Event()
    database.run("SET akin.device = cpu")
    engine = int(observer.number("SELECT max(engine_pid) FROM akin_devices"))

    def cluster() -> None:
        while not done.is_set():
            with suppress(QueryCanceled):
                database.run(
                    "SELECT count(c)"
                    " FROM (SELECT dbscan(v, 0.3, 5, 'cosine') OVER () c FROM ours) t"
                )

    with ThreadPoolExecutor(1) as pool:
        idle_seconds, job = server.cpu_seconds(engine), pool.submit(cluster)
        try:
            # The backend first spools the rows.
            while not job.done() and server.cpu_seconds(engine) < idle_seconds + 0.1:
                time.sleep(0.01)
            yield
        finally:
            done.set()
            database.connection.cancel()
        job.result()


def without_engine() -> None:
    """The engine gets one thread, so that on two cores the search does not wait for a core."""
    heading(f"Searches of {ROWS:,} rows at `akin.recall` {RECALL}, by the state of the engine")
    server.restart(threads="1")
    database, vectors = Database(), queries()
    create_indexed(database, "ours", text_rows(0, ROWS))
    search = akin_search("ours", RECALL).connect()
    states: dict[str, Callable[[], AbstractContextManager[None]]] = {
        "idle": nullcontext,
        "busy": busy_engine,
        "frozen": lambda: server.frozen_engine(database),
    }
    times: dict[str, list[float]] = {name: [] for name in states}
    for _ in range(ROUNDS):
        for name, state in states.items():
            for vector in vectors:
                search(vector)
            with state():
                times[name] += latencies_ms(search, vectors, FROZEN_SECONDS)
    for name in ("frozen", "busy"):
        compare_latencies(name, times[name], "idle", times["idle"])
    database.run("DROP TABLE ours")
    server.restart()


PARTS = {
    "scale-memory": beyond_memory,
    "scale-restart": after_restart,
    "scale-partitions": partitions,
    "scale-engine": without_engine,
    "scale-rows": ten_million,
}
