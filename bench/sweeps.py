"""Exact search as each of its conditions varies, beside pgvector's exact scan; and inserts."""

import time

import datasets
from database import Database, encode_all
from datasets import Dataset
from recall import Contender, race
from report import heading, medians, row, sampler
from vectors import connect, restart_engine


def beside_scan(title: str, data: Dataset, where: str = "", limit: int = 10) -> None:
    queries = encode_all(data.queries)
    ours, theirs = medians(
        sampler(connect().searcher("ours", "<->", where, limit), queries),
        sampler(connect(accelerated=False).searcher("theirs", "<->", where, limit), queries),
        seconds=0.2,
    )
    row(title, "ms", ours, "pgvector scan", theirs)


def load(database: Database, data: Dataset) -> None:
    database.create("ours", "vec", data.rows)
    database.create("theirs", "vector", data.rows)
    database.run("CREATE INDEX ON ours USING akin (v)")


def search() -> None:
    heading("Exact search on Gaussian rows, where nothing can be skipped")
    database = connect()
    for rows, dims in ((1000, 64), (500_000, 3), (200_000, 32), (10_000, 1536), (5000, 4096)):
        load(database, data := datasets.gaussian(rows, dims))
        beside_scan(f"{rows:,} × {dims:,}", data)
    load(database, data := datasets.gaussian(100_000, 256))
    for limit in (1, 100, 10_000):
        beside_scan(f"100,000 × 256, top {limit:,}", data, limit=limit)
    for table in ("ours", "theirs"):
        database.run(f"ALTER TABLE {table} ADD share float8 DEFAULT random()")
        database.run(f"VACUUM ANALYZE {table}")
    for btree in ("", ", with a btree"):
        for share in (0.0001, 0.001, 0.01, 0.1, 0.5):
            beside_scan(f"a filter keeps {share * 100:g}%{btree}", data, f"WHERE share < {share}")
        database.run("CREATE INDEX ON ours (share); CREATE INDEX ON theirs (share)")

    queries = encode_all(data.queries)
    pair = [Contender(table, "<->", "", "SET jit = off") for table in ("ours", "theirs")]
    for clients in (1, 8, 64):
        ours, theirs = race(pair, queries, clients)
        row(f"a query, with {clients} at once", "ms", 1000 / ours, "pgvector scan", 1000 / theirs)

    restart_engine(database, "8MB")
    beside_scan("with a quarter of the index resident", data)
    restart_engine(database, "-1")
    database.stop_engine()
    times = []
    for table in ("ours", "theirs"):
        cold = Database().searcher(table, "<->")
        started = time.perf_counter()
        cold(queries[0])
        times.append((time.perf_counter() - started) * 1000)
    row("the first, which starts the engine", "ms", times[0], "pgvector scan", times[1])
    database.run("DROP TABLE ours, theirs")


def inserts() -> None:
    heading("Inserts and churn, on Fashion-MNIST")
    database, data = connect(), datasets.fashion_mnist()
    load(database, Dataset(data.name, data.rows[:20_000], data.queries, "<->"))
    database.run("CREATE INDEX ON theirs USING hnsw (v vector_l2_ops)")
    queries = encode_all(data.queries)
    find = sampler(database.searcher("ours", "<->"), queries)
    size = "SELECT pg_indexes_size('ours') / 1048576.0"
    fresh_size, (fresh_time,) = database.number(size), medians(find)
    for _ in range(10):
        database.run("UPDATE ours SET v = v * 1.001")
        database.run("VACUUM ours")
    row("size, after ten rewrites", "MB", database.number(size), "fresh", fresh_size)
    row("top-10, after ten rewrites", "ms", medians(find)[0], "fresh", fresh_time)

    database.run("SET synchronous_commit = off")
    more = data.rows[20_000:23_000]
    bulk = [database.copy(table, more, 0) * 1e6 / len(more) for table in ("ours", "theirs")]
    row("a row of a `COPY`", "µs", bulk[0], "pgvector HNSW", bulk[1])
    single = [
        sum(map(database.inserter(table), queries)) * 1e6 / len(queries)
        for table in ("ours", "theirs")
    ]
    row("a single `INSERT`", "µs", single[0], "pgvector HNSW", single[1])
    database.run("DROP TABLE ours, theirs")
