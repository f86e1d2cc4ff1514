"""Input, output, casts, functions and aggregates beside pgvector's, and loading from files."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

import datasets
from database import Database
from report import best_of, figure, heading, medians, row, sampler

VALUES = 3_000_000
DIMENSIONS = (3, 128, 1536, 4096)
# For a table of vectors v and w, v's text t and its array a. {type} is vec or vector.
EXPRESSIONS = {
    "text input": "count(t::{type})",
    "text output": "count(v::text)",
    "binary output": "count({type}_send(v))",
    "from `real[]`": "count(a::{type})",
    "to `real[]`": "count(v::real[])",
    "`<->`": "sum(v <-> w)",
    "`<=>`": "sum(v <=> w)",
    "`<#>`": "sum(v <#> w)",
    "`<+>`": "sum(v <+> w)",
    "`l2_norm`": "sum({norm}(v))",
    "`l2_normalize`": "count(l2_normalize(v))",
    "`vector_dims`": "sum(vector_dims(v))",
    "`subvector`": "count(subvector(v, 2, 1000))",
    "`+`": "count(v + w)",
    "`*`": "count(v * w)",
    "`\\|\\|`": "count(v || w)",
    "`=`": "count(v = v)",
    "`sum`": "sum(v) IS NULL",
    "`avg`": "avg(v) IS NULL",
}
TYPES = {"vec": "l2_norm", "vector": "vector_norm"}


def least_in_turns(database: Database, statements: list[str]) -> list[float]:
    rounds = [[database.run(statement) for statement in statements] for _ in range(5)]
    return [min(times) for times in zip(*rounds, strict=True)]


def beside_pgvector() -> None:
    print("\n### Functions: pgvector's time over Akin's\n")
    database = Database()
    database.run("SET max_parallel_workers_per_gather = 0; SET jit = off")
    ratios: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        for dims in DIMENSIONS:
            database.create("source", "vec", datasets.gaussian(VALUES // (dims + 20), dims).rows)
            for name in TYPES:
                database.run(
                    f"CREATE UNLOGGED TABLE {name}s AS SELECT v::real[]::{name} v,"
                    f" (v * 0.5)::real[]::{name} w, v::text t, v::real[] a FROM source;"
                    f" CREATE UNLOGGED TABLE {name}_copy (v {name})"
                )
                database.run(f"VACUUM ANALYZE {name}s")
            work = {title: f"SELECT {call} FROM {{type}}s" for title, call in EXPRESSIONS.items()}
            for form in ("text", "binary"):
                database.run(f"COPY source (v) TO '{folder}/{form}' (FORMAT {form})")
                work[f"`COPY FROM`, {form}"] = (
                    f"TRUNCATE {{type}}_copy;"
                    f" COPY {{type}}_copy FROM '{folder}/{form}' (FORMAT {form})"
                )
            for title, statement in work.items():
                ours, theirs = least_in_turns(
                    database, [statement.format(type=t, norm=norm) for t, norm in TYPES.items()]
                )
                ratios.setdefault(title, []).append(f"{theirs / ours:.2f}×")
            database.run("DROP TABLE source, vecs, vectors, vec_copy, vector_copy")
    print(
        f"| Dimensions | {' | '.join(map(figure, DIMENSIONS))} |\n|---|{'--:|' * len(DIMENSIONS)}"
    )
    for title, cells in ratios.items():
        print(f"| {title} | {' | '.join(cells)} |")


def loading() -> None:
    heading("Loading a file")
    database = Database()
    rows = datasets.gaussian(100_000, 384).rows
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.npy"
        np.save(path, rows)

        def with_akin_load() -> None:
            database.run("DROP TABLE IF EXISTS loaded")
            command = ["akin-load", "--create", "--table=loaded", str(path)]
            subprocess.run(command, check=True, capture_output=True)

        def with_psycopg() -> None:
            database.run("DROP TABLE loaded; CREATE TABLE loaded (id int, v vector(384))")
            database.copy("loaded", np.load(path), 0)

        ours, theirs = best_of(with_akin_load)[0], best_of(with_psycopg)[0]
    row("`akin-load`, 100,000 × 384", "s", ours, "psycopg's binary `COPY`", theirs)
    database.run("DROP TABLE loaded")


def bystanders() -> None:
    heading("Queries that do not use Akin")
    loaded, plain = Database(), Database()
    loaded.run("LOAD 'akin'")
    plain.run(
        "CREATE TABLE other AS SELECT id, id % 7 AS n, random() AS x"
        " FROM generate_series(1, 9999) id"
    )
    plain.run("ALTER TABLE other ADD PRIMARY KEY (id); ANALYZE other")
    for title, query in {
        "a lookup": "SELECT x FROM other WHERE id = 5",
        "a join, sorted": "SELECT a.id FROM other a JOIN other b ON a.n = b.id"
        " JOIN other c ON b.n = c.id WHERE a.id < 9 AND a.x * b.x < 1 ORDER BY a.x + c.x LIMIT 3",
    }.items():
        times = medians(
            *(sampler(db.connection.pgconn.exec_, [query.encode()]) for db in (loaded, plain))
        )
        row(f"{title}, with Akin loaded", "µs", times[0] * 1000, "without", times[1] * 1000)
    plain.run("DROP TABLE other")
