"""Tables of text embeddings of any size, and their searches at a measured recall."""

import os
import statistics
import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

import datasets
from database import Database, encode_all
from datasets import Dataset, Matrix
from recall import Contender
from report import medians, row, sampler

RECALL = 0.95
# The values of akin.recall among which one is sought that just reaches RECALL.
RECALL_SETTINGS = (*(round(1 - 0.8 * 0.9**step, 4) for step in range(64)), 1)
ROWS_A_COMMIT = 100
# A worker that has been asked for appears in pg_stat_activity well within this.
QUIET_SECONDS = 0.3
UPKEEP_WORKERS = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'akin upkeep'"


def sized(rows: int) -> int:
    """AKIN_BENCH_SIZE multiplies the rows of every table, as in 0.1 for a quick look."""
    return int(rows * float(os.environ.get("AKIN_BENCH_SIZE", "1")))


def text() -> Dataset:
    return datasets.minilm()


def text_rows(first: int, last: int) -> Matrix:
    return datasets.extended(text(), first, last)


def queries() -> Sequence[bytes]:
    return encode_all(text().queries)


def settle(database: Database) -> None:
    """Waits until the indexes' upkeep has ended."""
    quiet_since = time.monotonic()
    while time.monotonic() - quiet_since < QUIET_SECONDS:
        if database.number(UPKEEP_WORKERS) > 0:
            quiet_since = time.monotonic()
        time.sleep(0.01)


def create_index(database: Database, table: str) -> float:
    """Returns the seconds that it took."""
    return database.run(f"CREATE INDEX {table}_v ON {table} USING akin (v)")


def create_indexed(database: Database, table: str, rows: Matrix) -> None:
    database.create(table, "vec", rows)
    create_index(database, table)


def insert(database: Database, table: str, rows: Matrix, first_id: int) -> None:
    """In small transactions, as an application would."""
    for first in range(0, len(rows), ROWS_A_COMMIT):
        database.copy(table, rows[first : first + ROWS_A_COMMIT], first_id + first)


def akin_search(table: str, recall: float) -> Contender:
    return Contender(table, text().operator, "", f"SET akin.recall = {recall}")


def recall_meter(table: str, vectors: Sequence[bytes]) -> Callable[[Contender], float]:
    """Measures the recall of the top 10 against the exact search of `table`."""
    truth = [set(found) for found in map(akin_search(table, 1).connect(), vectors)]

    @cache
    def recall(contender: Contender) -> float:
        found = map(contender.connect(), vectors)
        shared = (len(true.intersection(ids)) for true, ids in zip(truth, found, strict=True))
        return statistics.mean(shared) / 10

    return recall


def cheapest(contenders: Sequence[Contender], recall: Callable[[Contender], float]) -> Contender:
    """Of contenders in rising order of effort, the first that reaches RECALL, or else the last."""
    return contenders[bisect_left(contenders, RECALL, hi=len(contenders) - 1, key=recall)]


def tuned_search(table: str, recall: Callable[[Contender], float]) -> Contender:
    return cheapest([akin_search(table, setting) for setting in RECALL_SETTINGS], recall)


def search_ms(vectors: Sequence[bytes], *contenders: Contender) -> list[float]:
    return medians(*(sampler(contender.connect(), vectors) for contender in contenders))


def compare_searches(title: str, table: str, peer: str, vectors: Sequence[bytes]) -> None:
    """Two tables of the same rows: exact, at one setting, and at one measured recall."""
    recall = recall_meter(peer, vectors)
    pairs = {
        "exact": (akin_search(table, 1), akin_search(peer, 1)),
        f"`akin.recall` {RECALL}": (akin_search(table, RECALL), akin_search(peer, RECALL)),
        "equal recall": (tuned_search(table, recall), tuned_search(peer, recall)),
    }
    for name, pair in pairs.items():
        ours, theirs = search_ms(vectors, *pair)
        recalls = [f", recall {recall(one):.3f}" if name != "exact" else "" for one in pair]
        row(f"{title}, {name}{recalls[0]}", "ms", ours, f"{peer}{recalls[1]}", theirs)


def latencies_ms(
    step: Callable[[bytes], object], vectors: Sequence[bytes], seconds: float, pause: float = 0
) -> list[float]:
    """The time of every step, with none left out for warming up."""
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while (started := time.perf_counter()) < deadline:
        step(vectors[len(times) % len(vectors)])
        times.append((time.perf_counter() - started) * 1000)
        if pause:
            time.sleep(pause)
    return times


def compare_latencies(title: str, ours: list[float], peer: str, theirs: list[float]) -> None:
    for name, percent in (("median", 50), ("99.9th percentile", 99.9), ("slowest", 100)):
        figures = [float(np.percentile(times, percent)) for times in (ours, theirs)]
        row(f"{title}, {name} of {len(ours):,}", "ms", figures[0], peer, figures[1])
