"""Recall against speed, beside pgvector's HNSW at the least ef_search that reaches it."""

import multiprocessing
import statistics
import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

import datasets
from database import Database, encode_all
from datasets import Dataset
from report import ROUNDS, SECONDS_A_ROUND, figure, heading, medians, row, sampler
from vectors import CLIENTS, MB

TARGETS = (0.9, 0.95, 0.99)
FILTER = "WHERE id % 20 = 0"
MAX_EF_SEARCH = 1000
HNSW_CLASSES = {"<->": "vector_l2_ops", "<=>": "vector_cosine_ops"}


@dataclass(frozen=True)
class Contender:
    table: str
    operator: str
    where: str
    settings: str

    def connect(self) -> Callable[[bytes], list[int]]:
        database = Database()
        database.run(self.settings)
        return database.searcher(self.table, self.operator, self.where)


def hnsw_search(table: str, operator: str, where: str, ef_search: int) -> Contender:
    scan = "relaxed_order" if where else "off"
    settings = f"SET hnsw.ef_search = {ef_search}; SET hnsw.iterative_scan = {scan}"
    return Contender(table, operator, where, f"{settings}; SET enable_seqscan = off")


def true_neighbours(data: Dataset, step: int) -> list[set[int]]:
    """The ten nearest among every so many rows, with any that tie."""
    rows = data.rows[::step].astype(np.float64)
    squares = np.einsum("ij,ij->i", rows, rows)
    found = []
    for queries in np.array_split(data.queries, 20):
        products = queries @ rows.T
        scores = squares - 2 * products if data.operator == "<->" else -products / np.sqrt(squares)
        tenths = np.partition(scores, 9)[:, 9:10]
        found += [
            set((step * np.flatnonzero(near)).tolist())
            for near in scores <= tenths + 1e-9 * abs(tenths)
        ]
    return found


def queries_a_second(contender: Contender, queries: Sequence[bytes], clients: int) -> float:
    """Each client is a process, and starts at its own place among the queries."""
    processes = multiprocessing.get_context("fork")
    ready, rates = processes.Barrier(clients), processes.SimpleQueue()

    def client(first: int) -> None:
        search = contender.connect()
        for query in queries[:2]:
            search(query)
        ready.wait()
        count, started = 0, time.perf_counter()
        while (seconds := time.perf_counter() - started) < SECONDS_A_ROUND:
            search(queries[(first + count) % len(queries)])
            count += 1
        rates.put(count / seconds)

    for number in range(clients):
        processes.Process(target=client, args=(number * len(queries) // clients,)).start()
    return float(sum(rates.get() for _ in range(clients)))


def race(contenders: Sequence[Contender], queries: Sequence[bytes], clients: int) -> list[float]:
    rounds = [
        [queries_a_second(one, queries, clients) for one in contenders] for _ in range(ROUNDS)
    ]
    return [statistics.median(rates) for rates in zip(*rounds, strict=True)]


def sweep(data: Dataset, ours: str, theirs: str, where: str) -> None:
    # HNSW takes up to 20 ms under the filter, which makes the search for its ef_search slow.
    data = replace(data, queries=data.queries[: 250 if where else None])
    queries, truth = encode_all(data.queries), true_neighbours(data, 20 if where else 1)

    def akin(target: float) -> Contender:
        return Contender(ours, data.operator, where, f"SET akin.recall = {target}")

    def hnsw(ef_search: int) -> Contender:
        return hnsw_search(theirs, data.operator, where, ef_search)

    @cache
    def recall(contender: Contender) -> float:
        found = map(contender.connect(), queries)
        return (
            statistics.mean(len(t.intersection(f)) for t, f in zip(truth, found, strict=True)) / 10
        )

    def least_ef_search(target: float) -> int:
        high = 16
        while high < MAX_EF_SEARCH and recall(hnsw(high)) < target:
            high = min(2 * high, MAX_EF_SEARCH)
        steps = range(1, 17) if high == 16 else range(high // 2, high + 1, max(1, high // 32))
        place = bisect_left(steps, target, key=lambda ef: recall(hnsw(ef)))
        return steps[place] if place < len(steps) else high

    for target in (*TARGETS, 1):
        ef_search = least_ef_search(min(target, TARGETS[-1]))
        pair = akin(target), hnsw(ef_search)
        cells = [f"{target}{', 5% filter' if where else ''}", f"{recall(pair[0]):.3f}"]
        cells.append(f"{recall(pair[1]):.3f} at {ef_search}")
        for clients in (1, CLIENTS):
            rates = race(pair, queries, clients)
            cells += [*map(figure, rates), f"{figure(rates[0] / rates[1])}×"]
        print(f"| {' | '.join(cells)} |", flush=True)


def compare(data: Dataset) -> None:
    heading(f"{data.name}, {len(data.rows):,} × {data.rows.shape[1]}, `{data.operator}`")
    database = Database()
    database.create("ours", "vec", data.rows)
    database.create("theirs", "vector", data.rows)
    build = database.run("CREATE INDEX ours_v ON ours USING akin (v)")
    hnsw = database.run(f"CREATE INDEX hnsw ON theirs USING hnsw (v {HNSW_CLASSES[data.operator]})")
    row("index build", "s", build, "pgvector HNSW", hnsw)
    sizes = [database.number(f"SELECT pg_relation_size('{name}')") for name in ("ours_v", "hnsw")]
    row("index size", "MB", sizes[0] / MB, "pgvector HNSW", sizes[1] / MB)
    for table in ("ours", "theirs"):
        database.run(f"CREATE STATISTICS {table}_filter ON (id % 20) FROM {table}; ANALYZE {table}")
    database.run("CHECKPOINT")
    print(
        "\n| `akin.recall` | Akin's recall | HNSW's, at `ef_search` | Akin, 1 client | HNSW | Ratio"
        f" | Akin, {CLIENTS} clients | HNSW | Ratio |\n|---|{'--:|' * 8}"
    )
    sweep(data, "ours", "theirs", "")
    sweep(data, "ours", "theirs", FILTER)
    database.run("DROP TABLE ours, theirs")


def growth() -> None:
    heading("Overlapping clusters at `akin.recall` 0.95, as the table grows and lives")
    data, database = datasets.clusters(1_000_000), Database()
    queries = encode_all(data.queries)
    for table, rows in (("tenth", data.rows[:100_000]), ("whole", data.rows), ("filled", None)):
        database.create(table, "vec", data.rows[:0] if rows is None else rows)
        database.run(f"CREATE INDEX ON {table} USING akin (v)")
    database.append("filled", data.rows, 0)
    database.run("SET akin.recall = 0.95")
    tenth, whole, filled = medians(
        *(sampler(database.searcher(name, "<->"), queries) for name in ("tenth", "whole", "filled"))
    )
    row("1,000,000 rows", "ms", whole, "100,000 rows", tenth)
    row("indexed while empty, filled and vacuumed", "ms", filled, "indexed when full", whole)
    database.run("DROP TABLE tenth, whole, filled")
