"""The engine stays within akin.memory_limit, however many backends want it at once."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from conftest import NEAREST, eventually, memory_kb, unsanitized

LIMIT_KB = 128 << 10
WAITING = (
    "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'Extension' AND state = 'active'"
)
# 40,000 rows of 256 dimensions, which take 41 MB.
WIDE = """CREATE TABLE wide AS SELECT a.id + 10000 * (b.id - 1) AS id,
            (a.v || a.v || a.v || a.v) + (b.v || b.v || b.v || b.v) AS v
          FROM t a, t b WHERE b.id <= 4"""
JOBS = {
    "kmeans": "SELECT md5(kmeans(v, 200, '{\"max_iterations\": 2}')::text) FROM wide",
    "dbscan": "SELECT count(c) FROM (SELECT dbscan(v, 5, 2) OVER () c FROM wide LIMIT 1) labels",
    "matrix": """SELECT cardinality(distance_matrix(array_agg(v))) FROM (SELECT
                   array_fill(id, '{16000}')::vec AS v FROM t WHERE id <= 250) rows""",
}
# It takes minutes, and needs about 45 MB with 80,000 rows, and 65 MB with 120,000.
ENDLESS = """SELECT dbscan(a.v + b.v, 0.1, 5) OVER () FROM t a, t b WHERE b.id <= {}"""
SHORT = "SELECT cardinality(kmeans(v, 50, '{\"max_iterations\": 1}')) FROM t"


def libraries_kb(engine):
    """Of an engine that has had no job. A Vulkan driver's shared code alone can take 60 MB."""
    return memory_kb(engine, "RssFile")


def all_at_once(cluster, count, query):
    """Holds the engine until every request has reached it. Returns the results."""
    sql = cluster.connect()
    engine = sql.device("engine_pid")
    sessions = [cluster.connect() for _ in range(count)]
    with ThreadPoolExecutor(count) as pool:
        os.kill(engine, signal.SIGSTOP)
        results = [pool.submit(session, query) for session in sessions]
        deadline = time.monotonic() + 3  # the worker would soon take the engine for frozen
        while sql.one(WAITING) < count and time.monotonic() < deadline:
            time.sleep(0.02)
        os.kill(engine, signal.SIGCONT)
        return [result.result() for result in results]


@unsanitized
@pytest.mark.parametrize("job", JOBS)
def test_twelve_jobs_stay_within_the_limit(start, job):
    cluster = start("akin.memory_limit=128MB", "akin.threads=2", "max_parallel_workers=0")
    sql = cluster.connect()
    sql(WIDE if job == "kmeans" else f"{WIDE} AND a.id <= 4000")
    engine = sql.device("engine_pid")
    libraries = libraries_kb(engine)
    results = all_at_once(cluster, 12, JOBS[job])
    assert sql.device("jobs") >= 12
    assert memory_kb(engine, "VmHWM") - libraries < LIMIT_KB
    assert results == 12 * [sql(JOBS[job])]


@unsanitized
def test_eighty_cold_connections_stay_within_the_limit(start):
    """The index is in segments of the largest size, and they fill the cache."""
    cluster = start("akin.memory_limit=128MB")
    sql = cluster.connect()
    sql(f"""
        CREATE UNLOGGED TABLE wide (id int, v vec(1024));
        ALTER TABLE wide ALTER v SET STORAGE PLAIN;
        INSERT INTO wide SELECT id, {" || ".join(16 * "v")} FROM (SELECT a.id * b.id AS id,
          a.v + b.v + b.v AS v FROM t a, t b WHERE b.id <= 11 OFFSET 0) rows;
        CREATE INDEX ON wide (id); CREATE INDEX ON wide USING akin (v); ANALYZE wide""")
    engine = sql.device("engine_pid")
    libraries = libraries_kb(engine)
    query = "SELECT v <-> (SELECT v FROM wide WHERE id = 1) AS d FROM wide ORDER BY d LIMIT 1"
    assert all_at_once(cluster, 80, query) == 80 * [[0]]
    assert sql.device("memory_used") > 80_000_000
    assert memory_kb(engine, "VmHWM") - libraries < LIMIT_KB


def test_jobs_wait_their_turn(start):
    cluster = start("akin.memory_limit=128MB", "akin.threads=1", AKIN_MAX_ISA="scalar")
    sql, first, second, third, fourth = (cluster.connect() for _ in range(5))
    sql("SET akin.device = cpu")
    sql.check()
    idle = sql.device("memory_used")
    with ThreadPoolExecutor(4) as pool:

        def submit(session, query):
            waiting = f"{WAITING} AND pid = {session.pid}"
            task = pool.submit(session, query)
            eventually(lambda: sql.one(waiting) or task.done())
            return task

        try:
            running = submit(first, ENDLESS.format(8))
            eventually(lambda: sql.device("memory_used") > idle)
            large = submit(second, ENDLESS.format(12))
            # These would fit beside the first, but a stream of such jobs would starve the second.
            small, cancelled = submit(third, SHORT), submit(fourth, SHORT)
            held = sql.device("memory_used")
            assert "Fallback" not in sql.plan(NEAREST)

            fourth.connection.cancel()
            assert isinstance(cancelled.exception(timeout=5), psycopg.errors.QueryCanceled)
            # This is longer than a backend waits for a silent engine before it does the job itself.
            jobs = sql.device("jobs")
            time.sleep(11)
            assert not (running.done() or large.done() or small.done())
            assert sql.device("memory_used") == held

            second.connection.cancel()
            assert small.result(timeout=60) == [50]
            assert sql.device("jobs") == jobs + 1
        finally:
            for session in (first, second):
                session.connection.cancel()
    eventually(lambda: sql.device("memory_used") == idle)
