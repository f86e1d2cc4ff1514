"""Searches through SQL beside libraries in this process, one query at a time."""

import math
import statistics
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import faiss
import rabitqlib
import scann

import charts
import datasets
from database import Database, encode_all
from datasets import Dataset
from recall import MAX_EF_SEARCH, TARGETS, Contender, hnsw_search, true_neighbours
from report import figure, heading, medians, row, sampler
from text_table import RECALL_SETTINGS, create_indexed
from vectors import MB, check_exact

# Takes the number of a query, and gives the ids of its ten nearest rows.
Search = Callable[[int], Iterable[int]]

RECALL_QUERIES = 500
SECONDS_A_ROUND = 0.5
EFFORTS = sorted({round(1.12**step) for step in range(74)})
SCANN_REORDERED_ROWS = 100


@dataclass(frozen=True)
class Method:
    name: str
    efforts: Sequence[float]  # in rising order
    search_at: Callable[[float], Search]


def cells_for(data: Dataset) -> int:
    return 2 * math.isqrt(len(data.rows))


def through_sql(data: Dataset, contender: Contender) -> Search:
    search, queries = contender.connect(), encode_all(data.queries)
    return lambda i: search(queries[i])


def akin(data: Dataset) -> Method:
    def search_at(recall: float) -> Search:
        return through_sql(
            data, Contender("ours", data.operator, "", f"SET akin.recall = {recall}")
        )

    return Method("Akin", RECALL_SETTINGS, search_at)


def pgvector_hnsw(data: Dataset) -> Method:
    database = Database()
    database.create("theirs", "vector", data.rows)
    database.run("CREATE INDEX ON theirs USING hnsw (v vector_cosine_ops)")
    return Method(
        "pgvector HNSW",
        [effort for effort in EFFORTS if effort <= MAX_EF_SEARCH],
        lambda ef: through_sql(data, hnsw_search("theirs", data.operator, "", int(ef))),
    )


def rabitq_ivf(data: Dataset) -> Method:
    """With the library's default of seven bits, recall stops short of 0.99."""
    index = rabitqlib.IvfIndex(data.rows.shape[1], cells_for(data), nbits=32, seed=0)
    index.train(data.rows[: 64 * cells_for(data)])
    index.add(data.rows)
    return Method(
        "RaBitQ IVF",
        EFFORTS,
        lambda nprobe: lambda i: index.search(data.queries[i : i + 1], 10, int(nprobe))[0][0],
    )


def symphony_qg(data: Dataset) -> Method:
    index = rabitqlib.SymqgIndex(data.rows.shape[1], seed=0)
    index.add(data.rows)
    return Method(
        "SymphonyQG",
        EFFORTS,
        lambda ef: lambda i: index.search(data.queries[i : i + 1], 10, int(ef))[0][0],
    )


def scann_tree(data: Dataset) -> Method:
    index = (
        scann.scann_ops_pybind.builder(data.rows, 10, "dot_product")
        .tree(cells_for(data), 1, training_sample_size=64 * cells_for(data), spherical=True)
        .score_ah(2, anisotropic_quantization_threshold=0.2)
        .reorder(SCANN_REORDERED_ROWS)
        .build()
    )
    return Method(
        "ScaNN",
        [effort for effort in EFFORTS if effort <= cells_for(data)],
        lambda leaves: lambda i: index.search(data.queries[i], leaves_to_search=int(leaves))[0],
    )


def times_ms(searches: Iterable[Search]) -> list[float]:
    numbers = range(datasets.QUERIES)
    return medians(*(sampler(search, numbers) for search in searches), seconds=SECONDS_A_ROUND)


def approximate(data: Dataset, peers: Sequence[Callable[[Dataset], Method]]) -> charts.Curves:
    """Every method gets the least effort that reaches each recall on these queries."""
    create_indexed(Database(), "ours", data.rows)
    methods = [make(data) for make in (akin, *peers)]
    truth = true_neighbours(data, 1)[:RECALL_QUERIES]

    @cache
    def recall(method: int, effort: float) -> float:
        search = methods[method].search_at(effort)
        return statistics.mean(len(t.intersection(search(i))) for i, t in enumerate(truth)) / 10

    def least_effort(method: int, target: float) -> float:
        efforts = methods[method].efforts
        # Great efforts take long to try, so the bound on the place grows by steps.
        last = len(efforts) - 1
        high = next((i for i in range(8, last, 8) if recall(method, efforts[i]) >= target), last)
        return efforts[bisect_left(efforts, target, hi=high, key=lambda e: recall(method, e))]

    names = [method.name for method in methods]
    print(f"\n### {data.name}, {len(data.rows):,} × {data.rows.shape[1]}: ms, at recall\n")
    print(
        f"| Recall | Akin at that setting | {' | '.join(names)} |\n|---|--:|{'--:|' * len(names)}"
    )
    curves: charts.Curves = {name: [] for name in names}
    for target in TARGETS:
        runs = [(0, target), *((i, least_effort(i, target)) for i in range(len(methods)))]
        times = times_ms(methods[i].search_at(effort) for i, effort in runs)
        points = [(recall(*run), ms) for run, ms in zip(runs, times, strict=True)]
        cells = (f"{figure(ms)} at {reached:.3f}" for reached, ms in points)
        print(f"| {target} | {' | '.join(cells)} |", flush=True)
        for curve, (reached, ms) in zip(curves.values(), points[1:], strict=True):
            curve.append((reached, 1000 / ms))
    Database().run("DROP TABLE IF EXISTS ours, theirs")
    return curves


def exact(data: Dataset) -> None:
    database, (rows, dims) = Database(), data.rows.shape
    create_indexed(database, "ours", data.rows)
    check_exact(database, "ours", data)
    index = faiss.index_factory(dims, f"PCA{dims},FlatL2Panorama8")
    index.train(data.rows[:100_000])
    index.add(data.rows)
    ours, theirs = times_ms(
        (akin(data).search_at(1), lambda i: index.search(data.queries[i : i + 1], 10)[1][0])
    )
    title = f"{data.name}, {rows:,} × {dims}"
    row(title, "ms", ours, "FAISS Panorama", theirs)
    size = database.number("SELECT pg_relation_size('ours_v')")
    row("its index", "MB", size / MB, "raw vectors", data.rows.nbytes / MB)
    database.run("DROP TABLE ours")


def run_exact() -> None:
    heading("Exact top-10 on text")
    for load, rows in (
        (datasets.minilm, 60_000),
        (datasets.mpnet, 100_000),
        (datasets.minilm, 1_000_000),
    ):
        exact(datasets.resized(load(), rows))


def run_approximate(
    sets: Sequence[Dataset], peers: Sequence[Callable[[Dataset], Method]], chart: str
) -> None:
    panels = {f"{data.name}, {len(data.rows):,} rows": approximate(data, peers) for data in sets}
    charts.recall_against_speed(panels, Path(chart))


LIBRARIES = (rabitq_ivf, symphony_qg, scann_tree)
PARTS: dict[str, Callable[[], None]] = {
    "libraries-exact": run_exact,
    "libraries-100k": lambda: run_approximate(
        [datasets.resized(load(), 100_000) for load in (datasets.minilm, datasets.mpnet)],
        (*LIBRARIES, pgvector_hnsw),
        "docs/recall.svg",
    ),
    "libraries-1m": lambda: run_approximate(
        [datasets.resized(datasets.minilm(), 1_000_000)], LIBRARIES, "docs/recall-million.svg"
    ),
}
