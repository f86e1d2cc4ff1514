"""Long jobs: cancelling, memory, spilling, sharing the engine, and an engine that fails."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from conftest import eventually, unsanitized

# Many more rows than t has, made quickly.
MANY = "SELECT a.v + b.v AS v FROM t a, t b WHERE b.id <= {}"
KMEANS = "SELECT kmeans(v, 100, '{\"max_iterations\": 5}')::text FROM t"
LONG_JOBS = {
    "kmeans": f"SELECT kmeans(v, 20000) FROM ({MANY.format(20)}) rows",
    "dbscan": f"SELECT dbscan(v, 0.1, 5) OVER () FROM ({MANY.format(40)}) rows",
    "matrix": "SELECT distance_matrix(array_agg(v || v || v || v || v || v || v || v)) FROM t",
    "join": f"SELECT count(*) FROM ({MANY.format(999)} OFFSET 0) q JOIN t ON t.v <-> q.v < 1",
}


@unsanitized
@pytest.mark.parametrize("workers", [8, 0])
def test_long_jobs_stop_within_a_second(start, workers):
    sql = start(f"max_worker_processes={workers}", AKIN_MAX_ISA="sse4").connect()
    sql("SET statement_timeout = '700ms'")
    for name, query in LONG_JOBS.items():
        if name == "matrix" and sql.one("SHOW debug_assertions") == "on":
            continue  # such a server overwrites the 400 MB of the result as it frees them
        started = time.monotonic()
        with pytest.raises(psycopg.errors.QueryCanceled):
            sql(query)
        assert time.monotonic() - started < 1.7, name
    assert sql("SELECT name FROM pg_ls_tmpdir()") == []
    eventually(lambda: sql.device("memory_used") < 2_000_000)


def test_results_hold_under_any_threads_and_memory(start):
    sql = start().connect()
    expected = sql.one(KMEANS)
    for threads, memory in ((1, "-1"), (4, "0")):
        sql.configure("akin.threads", threads)
        sql.configure("akin.memory_limit", memory)
        eventually(lambda threads=threads: f"{threads} thread" in sql.device("capability"))
        assert sql.one(KMEANS) == expected


@unsanitized
def test_a_large_group_spills(start):
    sql = start().connect()
    query = f"SELECT cardinality(kmeans(v, 3)) FROM ({MANY.format(40)}) rows"
    sql(KMEANS)
    before = sql.peak_kb()
    assert sql.one(query) == 3
    assert sql.peak_kb() - before < 30_000  # the vectors take 100 MB
    sql("SET temp_file_limit = '10MB'")
    with pytest.raises(psycopg.errors.ConfigurationLimitExceeded):
        sql(query)
    sql(f"DO $$ BEGIN PERFORM ({query}); EXCEPTION WHEN OTHERS THEN END $$")
    assert sql("SELECT name FROM pg_ls_tmpdir()") == []


def test_tiny_groups_stay_in_the_backend(start):
    sql = start().connect()
    jobs = sql.device("jobs")
    assert len(sql("SELECT kmeans(v, 2) FROM t GROUP BY id / 5")) == 2001
    assert len(sql("SELECT dbscan(v, 3, 2) OVER (PARTITION BY id / 5) FROM t")) == 10000
    assert sql.device("jobs") == jobs


def test_a_long_job_shares_the_engine_and_outlives_it(start):
    cluster = start(AKIN_MAX_ISA="sse4")
    sql, other = cluster.connect(), cluster.connect()
    query = f"SELECT kmeans(v, 300, '{{\"max_iterations\": 9}}')::text FROM ({MANY.format(8)}) rows"
    expected = sql.one(query)
    other("SET akin.device = cpu")
    other.check()
    held = other.device("memory_used")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(sql.one, query)
        eventually(lambda: other.device("memory_used") > held)
        assert "Fallback" not in other.plan()
        assert not running.done()
        os.kill(other.device("engine_pid"), signal.SIGKILL)
        assert running.result() == expected


def test_a_lost_gpu_fails_no_clustering(start):
    cluster = start(AKIN_EMULATOR_DEVICES="1")
    sql = cluster.connect()
    assert sql.device("state", "cuda:0") == "ready"
    cluster.fault.write_text("lost")
    found = sql.one(KMEANS)
    assert sql.device("state", "cuda:0") == "unusable"
    assert found == sql.one(KMEANS)


def test_a_join_leaves_nothing_in_the_engine(start):
    sql = start().connect()
    sql("DROP INDEX t_v")
    assert "Device: cpu (backend" not in sql.plan(
        "SELECT FROM t a JOIN t b ON a.v <-> b.v < 2 WHERE a.id < 500"
    )
    eventually(lambda: sql.device("memory_used") == 0)


def test_searches_go_ahead_of_a_long_alignment(start):
    cluster = start()
    sql, other = cluster.connect(), cluster.connect()
    sql(
        "CREATE TABLE p AS SELECT repeat('MKWVTFISLL', 300)::aa_seq s FROM generate_series(1, 4000)"
    )
    sql("CREATE INDEX ON p USING akin (s); ANALYZE p")
    endless = "SELECT FROM p a, LATERAL (SELECT FROM p ORDER BY s <#> (a.s || a.s) LIMIT 1) b"
    other("SET akin.device = cpu")
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(sql, endless)
        eventually(lambda: other.device("memory_used") > 10_000_000)
        plans = [other.plan() for _ in range(30)]
        assert not running.done()
        sql.connection.cancel()
    assert not any("Fallback" in plan for plan in plans)
