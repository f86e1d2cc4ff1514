"""Short searches run in the backend, on the shared cache, whatever becomes of the engine."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from conftest import NEAREST, WORKERS, eventually, has_ended, meanwhile

IN_BACKEND = "Device: cpu (backend"
# 40,000 rows of 128 dimensions in 400 clumps. Their codes take about 6 MB.
CLUMPS = """
    CREATE TABLE c AS SELECT a.id * 100 + b.id AS id, (a.v || a.v) + (b.v || b.v) * 0.2 AS v
      FROM t a, t b WHERE a.id <= 400 AND b.id <= 100;
    CREATE INDEX ON c (id); CREATE INDEX c_v ON c USING akin (v); ANALYZE c"""


def near(number=1):
    return f"SELECT id FROM c ORDER BY v <-> (SELECT v FROM c WHERE id = {number}50) LIMIT 10"


def approximate(cluster):
    sql = cluster.connect()
    sql("SET akin.recall = 0.9")
    return sql


def assert_short(sql, query):
    plan = sql.plan(query)
    assert IN_BACKEND in plan
    assert "Fallback" not in plan
    return plan


def cached_bytes(worker):
    """By the kernel's count, with the cache's own tables."""
    files = Path(f"/proc/{worker}/fd").iterdir()
    (cache,) = (file for file in files if "akin-cache" in os.readlink(file))
    return cache.stat().st_blocks * 512


def index_pages_read(sql, query, index="c_v"):
    sql("BEGIN")
    count = f"SELECT pg_stat_get_xact_blocks_fetched('{index}'::regclass)"
    before = sql.one(count)
    sql(query)
    pages = sql.one(count) - before
    sql("COMMIT")
    return pages


@contextmanager
def stopped(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def test_short_searches_need_neither_the_engine_nor_the_worker(start):
    """Had one asked the frozen engine, its plan would tell of a fallback."""
    cluster = start()
    sql = cluster.connect()
    sql(CLUMPS)
    with stopped(sql.device("engine_pid"), sql.one(WORKERS)):
        assert IN_BACKEND in cluster.connect().check()
        assert_short(cluster.connect(), NEAREST)
        sql = approximate(cluster)
        assert "Recall" in assert_short(sql, near())
        found = sql(near())
    assert found == sql(near())
    assert sql.device("jobs") == 0
    assert sql.device("memory_used") > 0


def test_short_searches_pass_a_busy_engine(start):
    cluster = start("akin.threads=1", AKIN_MAX_ISA="scalar")
    long_job, exact = cluster.connect(), cluster.connect()
    exact(CLUMPS)
    sql = approximate(cluster)
    expected = sql(near())
    idle = exact.device("memory_used")
    with ThreadPoolExecutor(1) as pool:
        endless = "SELECT dbscan(a.v + b.v, 0.1, 5) OVER () FROM t a, t b WHERE b.id <= 8"
        running = pool.submit(long_job, endless)
        try:
            eventually(lambda: exact.device("memory_used") > idle + 10_000_000)
            assert sql(near()) == expected
            assert_short(sql, near())
            assert IN_BACKEND in exact.check()
            assert exact.device("jobs") == 0
            assert not running.done()
        finally:
            long_job.connection.cancel()


def test_a_long_scan_goes_to_the_engine_and_shares_its_copy(start):
    cluster = start()
    sql = cluster.connect()
    sql(CLUMPS)
    assert IN_BACKEND not in sql.check(near())
    used = sql.device("memory_used")
    assert used < sql.one("SELECT pg_relation_size('c_v')")
    assert index_pages_read(approximate(cluster), near(7)) < 30
    assert sql.device("memory_used") == used


def test_the_cache_outlives_the_engine_and_goes_with_the_worker(start):
    cluster = start(ASAN_OPTIONS="handle_segv=0:detect_leaks=0", TSAN_OPTIONS="handle_segv=0")
    sql, idle = cluster.connect(), approximate(cluster)
    sql(CLUMPS)
    loaded = sql.one("SELECT akin_prewarm('c_v')")
    expected = idle(near())
    engine = sql.device("engine_pid")
    os.kill(engine, signal.SIGKILL)
    eventually(lambda: has_ended(engine) and sql.device("engine_pid"))
    assert sql.device("memory_used") >= loaded

    held = cached_bytes(idle.pid)
    sql(f"SELECT pg_terminate_backend(pid, 10000) FROM ({WORKERS}) workers")
    assert cached_bytes(idle.pid) <= held - loaded
    eventually(lambda: idle(near()) == expected and sql(WORKERS))
    eventually(lambda: idle(near()) == expected and sql.device("memory_used") > 0)


def test_an_index_of_four_times_the_limit_is_searched_within_it(start):
    cluster = start("akin.memory_limit=2MB")
    sql = cluster.connect()
    sql(CLUMPS.replace("CREATE INDEX c_v", "SET maintenance_work_mem = '1MB'; CREATE INDEX c_v"))
    assert sql.device("memory_used") == 0
    worker = sql.one(WORKERS)
    tables = cached_bytes(worker)
    searcher = approximate(cluster)
    for number in range(1, 400, 3):
        assert number * 100 + 50 == searcher(near(number))[0]
        assert cached_bytes(worker) - tables <= 2 << 20
    assert_short(searcher, near())
    assert "the index exceeds" in sql.check(near())
    assert cached_bytes(worker) - tables <= 2 << 20


def test_terminated_backends_leave_nothing_pinned(start):
    cluster = start("log_min_messages=panic")
    sql = cluster.connect()
    sql(CLUMPS)
    sql("SELECT akin_prewarm('c_v')")
    endless = f"DO $$ BEGIN LOOP PERFORM ARRAY({near()}); END LOOP; END $$"
    bystander = approximate(cluster)
    expected = bystander(near())

    def search():
        assert bystander(near()) == expected

    with meanwhile(search), ThreadPoolExecutor(1) as pool:
        for round_ in range(20):
            victim = approximate(cluster)
            running = pool.submit(victim, endless)
            active = f"SELECT state = 'active' FROM pg_stat_activity WHERE pid = {victim.pid}"
            eventually(lambda active=active: sql.one(active))
            sql(f"SELECT pg_{'terminate' if round_ % 2 else 'cancel'}_backend({victim.pid})")
            with pytest.raises(psycopg.OperationalError):
                running.result()
    sql.configure("akin.memory_limit", 0)
    eventually(lambda: sql.device("memory_used") == 0)
