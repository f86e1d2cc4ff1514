"""Whether `akin.recall` holds for queries and rows unlike those that an index calibrates with."""

import statistics

import faiss
import numpy as np

import datasets
from database import Database, encode_all
from datasets import Dataset, Matrix
from recall import Contender
from report import figure
from text_table import create_indexed, insert, search_ms, settle, text

SETTINGS = (0.9, 0.95, 0.99)
QUERIES = 500
TOPICS = 32
ABSENT_TOPICS = 3
COPIES = 12


def measure(title: str, data: Dataset, rows: Matrix, queries: Matrix) -> None:
    """Searches ours, which holds `rows`. A row that ties with the true tenth counts as found."""
    queries = queries[:QUERIES]
    vectors = encode_all(queries)

    def distances(contender: Contender) -> Matrix:
        found = rows[list(map(contender.connect(), vectors))]
        if data.operator == "<=>":
            found = found / np.linalg.norm(found, axis=2, keepdims=True)
        return np.asarray(np.linalg.norm(found - queries[:, None], axis=2))

    exact, *others = (
        Contender("ours", data.operator, "", f"SET akin.recall = {one}") for one in (1, *SETTINGS)
    )
    tenth = distances(exact).max(axis=1, keepdims=True)
    recalls = [f"{statistics.fmean((distances(one) <= tenth).flat):.3f}" for one in others]
    times = [f"{figure(ms)} ms" for ms in search_ms(vectors, others[1], exact)]
    print(f"| {' | '.join([f'{data.name}, {title}', *recalls, *times])} |", flush=True)


def compare(data: Dataset) -> None:
    database, rng = Database(), np.random.default_rng(0)
    kmeans = faiss.Kmeans(data.rows.shape[1], TOPICS, niter=10, seed=0)
    kmeans.train(data.rows)
    is_absent = kmeans.assign(data.rows)[1] < ABSENT_TOPICS
    rows, absent = data.rows[~is_absent], rng.permutation(data.rows[is_absent])
    create_indexed(database, "ours", rows)
    measure("its own queries", data, rows, data.queries)
    measure("topics that the rows lack", data, rows, absent)
    for count in (2, 20):
        means = rows[rng.integers(len(rows), size=(count, QUERIES))].mean(axis=0)
        measure(f"means of {count} rows", data, rows, means)
    insert(database, "ours", absent[QUERIES:], len(rows))
    settle(database)
    measure("those topics, once inserted", data, np.concatenate([rows, absent[QUERIES:]]), absent)

    rows = np.repeat(rng.permutation(data.rows)[: len(data.rows) // COPIES], COPIES, axis=0)
    rows += rng.standard_normal(rows.shape, np.float32) * rows.std(axis=0) / 50
    create_indexed(database, "ours", rows)
    measure(f"each row as {COPIES} near-copies", data, rows, data.queries)
    database.run("DROP TABLE ours")


def run() -> None:
    columns = " | ".join(f"at {setting}" for setting in SETTINGS)
    print(f"\n### Recall of the top 10\n\n| Rows and queries | {columns} | Time at 0.95 | Exact |")
    print("|---|" + "--:|" * (len(SETTINGS) + 2))
    for data in (text(), datasets.fashion_mnist()):
        compare(data)
