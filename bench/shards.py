"""A table on three shards, which are databases of the same server, beside the whole table."""

import os

import datasets
from database import Database, encode_all
from report import best_of, heading, medians, row, sampler

SHARDS = range(3)


def compare() -> None:
    heading("Shards")
    front, data = Database(), datasets.fashion_mnist()
    front.run("CREATE EXTENSION postgres_fdw")
    front.run("CREATE TABLE sharded (id int, v vec(784)) PARTITION BY RANGE (id)")
    size = len(data.rows) // len(SHARDS)
    for n in SHARDS:
        front.run(f"CREATE DATABASE shard{n}")
        shard = Database(f"shard{n}")
        shard.run("CREATE EXTENSION akin; CREATE TABLE ours (id int, v vec(784))")
        shard.append("ours", data.rows[n * size : (n + 1) * size], n * size)
        shard.run("CREATE INDEX ON ours USING akin (v)")
        front.run(f"""
            CREATE SERVER shard{n} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
              host '{os.environ["PGHOST"]}', dbname 'shard{n}', extensions 'akin', fetch_size '10',
              options '-c cursor_tuple_fraction=0.000001');
            CREATE USER MAPPING FOR CURRENT_USER SERVER shard{n};
            CREATE FOREIGN TABLE part{n} PARTITION OF sharded
              FOR VALUES FROM ({n * size}) TO ({(n + 1) * size})
              SERVER shard{n} OPTIONS (table_name 'ours')""")
    front.create("ours", "vec", data.rows)
    front.run("CREATE INDEX ON ours USING akin (v)")
    queries = encode_all(data.queries)
    searchers = [front.searcher(table, "<->") for table in ("sharded", "ours")]
    if any(searchers[0](query) != searchers[1](query) for query in queries[:50]):
        raise RuntimeError("sharding changed a result")
    sharded, whole = medians(*(sampler(search, queries) for search in searchers))
    row("exact top-10 of Fashion-MNIST", "ms", sharded, "one table", whole)

    ((centroids,),) = front.rows("SELECT quote_literal(array_agg(v)) FROM ours WHERE id < 64")

    def step(tables: list[str]) -> float:
        partials = (f"SELECT kmeans_partial(v, {centroids}::vec[]) FROM {name}" for name in tables)
        query = f"SELECT kmeans_combine(p) FROM ({' UNION ALL '.join(partials)}) partials (p)"
        return best_of(lambda: front.run(query))[0]

    row(
        "a k-means step, k = 64",
        "s",
        step([f"part{n}" for n in SHARDS]),
        "one table",
        step(["ours"]),
    )
    front.run("DROP TABLE sharded, ours; DROP EXTENSION postgres_fdw CASCADE")
    for n in SHARDS:
        front.run(f"DROP DATABASE shard{n} WITH (FORCE)")
