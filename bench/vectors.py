"""Exact top-10 beside pgvector and FAISS."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import faiss
import numpy as np

import datasets
from database import Database, encode_all
from datasets import Dataset
from report import heading, medians, row, sampler

MB = 1 << 20
CHECKED_QUERIES = 100
CLIENTS = 8


def connect(accelerated: bool = True) -> Database:
    database = Database()
    database.run("LOAD 'akin'" if accelerated else "SET akin.enable_search = off")
    return database


def check_exact(database: Database, table: str, data: Dataset) -> None:
    """Stops unless the neighbours are as near as those that NumPy finds in float64."""
    search = database.searcher(table, data.operator)
    rows = data.rows.astype(np.float64)
    squares = np.einsum("ij,ij->i", rows, rows)
    queries = data.queries[:CHECKED_QUERIES]
    for products, encoded in zip(queries @ rows.T, encode_all(queries), strict=True):
        scores = squares - 2 * products if data.operator == "<->" else -products / np.sqrt(squares)
        np.testing.assert_allclose(scores[search(encoded)], np.sort(scores)[:10], rtol=1e-12)


def faiss_times(data: Dataset) -> list[float]:
    """A flat index in this process, on one thread and on all."""
    index = (faiss.IndexFlatL2 if data.operator == "<->" else faiss.IndexFlatIP)(data.rows.shape[1])
    index.add(data.rows)
    times = []
    for threads in (1, faiss.omp_get_max_threads()):
        faiss.omp_set_num_threads(threads)
        times += medians(sampler(lambda query: index.search(query[None], 10), list(data.queries)))
    return times


def ms_a_query_under_load(table: str, data: Dataset) -> float:
    searchers = [connect().searcher(table, data.operator) for _ in range(CLIENTS)]
    queries = encode_all(data.queries)
    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(lambda search: [search(query) for query in queries], searchers))
    return (time.perf_counter() - started) * 1000 / CLIENTS / len(queries)


def compare(data: Dataset) -> None:
    heading(f"{data.name}, {len(data.rows):,} × {data.rows.shape[1]}, `{data.operator}`")
    akin, plain = connect(), connect(accelerated=False)
    akin.create("ours", "vec", data.rows)
    akin.create("theirs", "vector", data.rows)
    queries = encode_all(data.queries)
    ours = sampler(akin.searcher("ours", data.operator), queries)
    ours_on_vector = sampler(akin.searcher("theirs", data.operator), queries)
    pgvector = sampler(plain.searcher("theirs", data.operator), queries)

    check_exact(akin, "ours", data)
    bare, bare_on_vector, scan = medians(ours, ours_on_vector, pgvector)
    row("top-10, no index", "ms", bare, "pgvector scan", scan)
    row("the same on a `vector` column", "ms", bare_on_vector, "pgvector scan", scan)

    akin.run("CREATE INDEX ours_v ON ours USING akin (v)")
    akin.run("CREATE INDEX theirs_v ON theirs USING akin (v)")
    check_exact(akin, "ours", data)
    indexed, indexed_on_vector, scan = medians(ours, ours_on_vector, pgvector)
    row("top-10, indexed", "ms", indexed, "pgvector scan", scan)
    row("the same on a `vector` column", "ms", indexed_on_vector, "pgvector scan", scan)
    row("top-10, indexed", "ms", indexed, "FAISS flat", min(faiss_times(data)))
    row(
        f"a query, with {CLIENTS} clients",
        "ms",
        ms_a_query_under_load("ours", data),
        "1 client",
        indexed,
    )

    size = akin.number("SELECT pg_relation_size('ours_v')") / MB
    row("index size", "MB", size, "raw vectors", data.rows.nbytes / MB)
    akin.run("DROP TABLE ours, theirs")


def small() -> None:
    heading("Gaussian, 100 rows, `<->`")
    akin, plain = connect(), connect(accelerated=False)
    for dims in (3, 128, 384, 768):
        data = datasets.gaussian(100, dims)
        akin.create("theirs", "vector", data.rows)
        for table in ("bare", "indexed"):
            akin.create(table, "vec", data.rows)
        akin.run("CREATE INDEX ON indexed USING akin (v)")
        contenders = ((akin, "bare"), (akin, "indexed"), (plain, "theirs"))
        bare, indexed, scan = medians(
            *(
                sampler(db.searcher(table, "<->"), encode_all(data.queries))
                for db, table in contenders
            )
        )
        row(f"{dims} dimensions, no index", "µs", bare * 1000, "pgvector scan", scan * 1000)
        row(f"{dims} dimensions, indexed", "µs", indexed * 1000, "pgvector scan", scan * 1000)
    akin.run("DROP TABLE bare, indexed, theirs")


def peak_mb(pid: float) -> float:
    status = Path(f"/proc/{pid:.0f}/status").read_text()
    return float(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def restart_engine(database: Database, memory_limit: str) -> float:
    """Returns the new engine's pid."""
    database.run(f"ALTER SYSTEM SET akin.memory_limit = '{memory_limit}'")
    database.run("SELECT pg_reload_conf()")
    database.stop_engine()
    return database.number("SELECT max(engine_pid) FROM akin_devices")


def large() -> None:
    heading("Gaussian, up to 1,000,000 × 768, `<->`")
    akin = connect()
    data = datasets.gaussian(1_000_000, 768)
    search = akin.searcher("ours", "<->")
    queries = encode_all(data.queries)
    akin.create("ours", "vec", data.rows[:0])
    loaded, per_row = 0, []
    for rows in (250_000, 500_000, 1_000_000):
        akin.run("DROP INDEX IF EXISTS ours_v")
        akin.append("ours", data.rows[loaded:rows], loaded)
        akin.run("SET maintenance_work_mem = '64MB'")
        akin.run("CREATE INDEX ours_v ON ours USING akin (v)")
        akin.run("CHECKPOINT")
        engine = restart_engine(akin, "1GB")
        (indexed,) = medians(sampler(search, queries))
        loaded = rows
        per_row.append(indexed * 1e6 / rows)
        row(f"time a row, at {rows:,} rows", "ns", per_row[-1], "at 250,000", per_row[0])
    row("top-10, indexed", "ms", indexed, "FAISS flat", min(faiss_times(data)))
    size = akin.number("SELECT pg_relation_size('ours_v')") / MB
    row("index size", "MB", size, "raw vectors", data.rows.nbytes / MB)
    row("the engine's peak memory", "MB", peak_mb(engine), "`akin.memory_limit`", 1024)

    expected = search(queries[0])
    engine = restart_engine(akin, "256MB")
    (limited,) = medians(sampler(search, queries))
    if search(queries[0]) != expected:
        raise RuntimeError("the memory limit changed a result")
    row("top-10, with a third resident", "ms", limited, "all resident", indexed)
    row("the engine's peak memory", "MB", peak_mb(engine), "`akin.memory_limit`", 256)
    restart_engine(akin, "-1")
    akin.run("DROP TABLE ours")
