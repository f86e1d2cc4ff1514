"""Joins of many queries, beside FAISS's flat index and oneDNN's bare product."""

import ctypes
import ctypes.util
import json
from functools import partial

import faiss
import numpy as np

from database import Database
from datasets import Dataset
from report import best_of, heading, row

JOINED = 1000


def onednn_seconds(queries: int, rows: int, dims: int) -> float:
    """An int8 product alone, in tiles whose results stay in the cache."""
    multiply = ctypes.CDLL(ctypes.util.find_library("dnnl")).dnnl_gemm_u8s8s32
    size, pointer, letter = ctypes.c_int64, ctypes.c_void_p, ctypes.c_char
    multiply.argtypes = [
        *(letter, letter, letter, size, size, size, ctypes.c_float),
        *(pointer, size, ctypes.c_uint8, pointer, size, ctypes.c_int8),
        *(ctypes.c_float, pointer, size, pointer),
    ]
    rng = np.random.default_rng(0)
    left = rng.integers(0, 255, (queries, dims), np.uint8)
    right = rng.integers(-127, 127, (rows, dims), np.int8)
    offset = np.zeros(1, np.int32)

    def run(tile: int) -> None:
        products = np.empty((queries, tile), np.int32)
        for first in range(0, rows, tile):
            part = right[first : first + tile]
            shape = (b"N", b"T", b"F", queries, len(part), dims, 1.0)
            operands = (left.ctypes.data, dims, 0, part.ctypes.data, dims, 0)
            if multiply(*shape, *operands, 0.0, products.ctypes.data, tile, offset.ctypes.data):
                raise RuntimeError("oneDNN failed")

    return min(best_of(partial(run, tile))[0] for tile in (1024, 4096))


def kernel_seconds(database: Database, query: str) -> float:
    ((plan,),) = database.rows(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")
    return float(json.dumps(plan).partition('"Kernel Time": ')[2].split(",")[0].rstrip("}]")) / 1000


def compare(data: Dataset) -> None:
    heading(f"{JOINED:,} queries in {data.name}, {len(data.rows):,} × {data.rows.shape[1]}")
    database = Database()
    queries = data.queries[:JOINED]
    database.create("items", "vec", data.rows)
    database.create("queries", "vec", queries)
    by_l2 = data.operator == "<->"
    flat = (faiss.IndexFlatL2 if by_l2 else faiss.IndexFlatIP)(data.rows.shape[1])
    flat.add(data.rows)
    top_time, (scores, nearest) = best_of(lambda: flat.search(queries, 10))
    # A radius within which half of the queries have a row.
    radius = float(np.median(scores[:, 0]))
    near_time, (_, _, near) = best_of(lambda: flat.range_search(queries, radius))
    top = (
        "SELECT n.id FROM queries q,"
        f" LATERAL (SELECT id FROM items ORDER BY v {data.operator} q.v LIMIT 10) n"
    )
    within = (
        f"SELECT i.id FROM queries q JOIN items i ON i.v {data.operator} q.v"
        f" < {radius**0.5 if by_l2 else 1 - radius}"
    )

    for kind in ("no index", "indexed"):
        if kind == "indexed":
            database.run("CREATE INDEX ON items USING akin (v)")
        for name, query, expected, peer in (
            ("top-10", top, nearest.ravel(), top_time),
            ("threshold", within, near, near_time),
        ):
            seconds, found = best_of(partial(database.rows, query))
            # FAISS rounds, so it may differ in a few rows that nearly tie.
            if len(np.setxor1d(np.ravel(found), expected)) > 0.01 * len(expected):
                raise RuntimeError(f"the {name} join differs from FAISS's")
            row(f"{name}, {kind}", "ms", seconds * 1000, "FAISS flat", peer * 1000)
    fused = min(kernel_seconds(database, top) for _ in range(3))
    bare = onednn_seconds(JOINED, *data.rows.shape)
    row("product, bounds and selection", "ms", fused * 1000, "oneDNN's product", bare * 1000)
    database.run("DROP TABLE items, queries")
