"""Descriptors and memory, which must not grow with the number of partitions or connections."""

from pathlib import Path

import pytest
from conftest import NEAREST, eventually, memory_kb, unsanitized

JOIN = """SELECT n.id FROM (SELECT id, v FROM seed ORDER BY id LIMIT {}) o,
          LATERAL (SELECT id FROM p ORDER BY p.v <-> o.v LIMIT 1) n"""
TOP = "SELECT id FROM p ORDER BY v <-> (SELECT v FROM seed WHERE id = 1) LIMIT 10"


def partition(sql, count, column, rows):
    """Makes a table p, each of whose partitions has these rows of (id, v)."""
    sql(f"CREATE TABLE p (k int, id int, v {column}) PARTITION BY LIST (k)")
    for k in range(count):
        sql(f"CREATE TABLE p{k} PARTITION OF p FOR VALUES IN ({k})")
        sql(f"ALTER TABLE p{k} ALTER v SET STORAGE PLAIN")
        sql(f"INSERT INTO p{k} SELECT {k}, * FROM ({rows}) rows")
    sql("ANALYZE p")


def make_seed(sql, rows, dims):
    sql(f"CREATE TABLE seed (id int PRIMARY KEY, v vec({dims}))")
    sql("ALTER TABLE seed ALTER v SET STORAGE PLAIN")
    sql.fill(1, rows, dims, "seed")
    sql("ANALYZE seed")


def growth_mb(cluster, query):
    """What a query adds to a new backend's peak, apart from shared memory."""
    sql = cluster.connect()
    sql(f"EXPLAIN {query}")

    def private_peak_kb():
        return sql.peak_kb() - memory_kb(sql.pid, "RssShmem")

    before = private_peak_kb()
    plan = sql.plan(query)
    assert "AkinSearch" in plan or "akin_prewarm" in query
    return (private_peak_kb() - before) >> 10


def test_a_join_over_many_partitions_has_descriptors_to_spare(start):
    cluster = start("max_files_per_process=100")
    sql = cluster.connect()
    make_seed(sql, 300, 256)
    sql("INSERT INTO seed VALUES (301, NULL)")
    partition(sql, 60, "vec(256)", "TABLE seed")
    # The connection keeps as many files open as the server allows it.
    for number in range(100):
        sql(f"CREATE TABLE f{number} AS SELECT 1; TABLE f{number}")
    cluster.limit(sql.pid, nofile=100)
    sql("SET work_mem = '64kB'")
    assert "Batches" in sql.plan(JOIN.format(20))
    assert sql(JOIN.format(20)) == list(range(1, 21))
    groups = "SELECT count(c) FROM (SELECT kmeans(v, 2) c FROM p GROUP BY k) groups"
    assert sql.one(f"SELECT ({groups}) + count(*) FROM ({JOIN.format(20)}) j") == 80


def test_the_engine_serves_more_connections_than_it_has_descriptors(start):
    cluster = start("akin.device=cpu")
    sql = cluster.connect()
    engine = sql.device("engine_pid")
    cluster.limit(engine, nofile=len(list(Path(f"/proc/{engine}/fd").iterdir())) + 40)
    sessions = [cluster.connect() for _ in range(50)]
    for session in 2 * sessions:
        assert "Fallback" not in session.plan(NEAREST)
    sql("REINDEX INDEX t_v")
    sql.configure("akin.memory_limit", 0)  # so that segments travel, each with a descriptor
    eventually(lambda: sql.device("memory_limit") == 0)
    assert "Fallback" not in sql.check()
    assert sql.device("engine_pid") == engine


@unsanitized
@pytest.mark.parametrize("workers", [8, 0])
def test_partitions_of_vectors_share_a_backends_memory(start, workers):
    """The codes of each partition take 0.7 MB, and a batch of a join's queries as much again."""
    cluster = start(
        f"max_worker_processes={workers}", "shared_buffers=4MB", "max_parallel_workers=0"
    )
    sql = cluster.connect()
    make_seed(sql, 700, 1000)
    partition(sql, 60, "vec(1000)", "TABLE seed")
    growth = {"unindexed join": growth_mb(cluster, JOIN.format(300))}
    sql("CREATE INDEX p_v ON p USING akin (v)")
    growth["search"] = growth_mb(cluster, TOP)
    if workers:
        sql.configure("akin.memory_limit", 0)  # which empties the cache
        eventually(lambda: sql.device("memory_used") == 0)
        sql.configure("akin.memory_limit", -1)
        eventually(lambda: sql.device("memory_limit") > 0)
        growth["prewarm"] = growth_mb(cluster, "SELECT akin_prewarm('p_v')")
    growth["join"] = growth_mb(cluster, JOIN.format(300))
    assert all(mb < (40 if "join" in name else 15) for name, mb in growth.items()), growth


@unsanitized
@pytest.mark.parametrize("workers", [8, 0])
def test_partitions_of_sequences_share_a_backends_memory(start, workers):
    """Each partition has half a million residues."""
    cluster = start(
        f"max_worker_processes={workers}", "shared_buffers=4MB", "max_parallel_workers=0"
    )
    sql = cluster.connect()
    rows = "SELECT id, repeat('MKWVTFISLL', 50)::aa_seq FROM generate_series(1, 1000) id"
    partition(sql, 60, "aa_seq", rows)
    search = "SELECT id FROM p ORDER BY v <#> 'MKWVTFISLLFLFSSAYS' LIMIT 10"
    growth = {"unindexed": growth_mb(cluster, search)}
    sql("CREATE INDEX ON p USING akin (v)")
    growth["indexed"] = growth_mb(cluster, search)
    assert max(growth.values()) < 15, growth
