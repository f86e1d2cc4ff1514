"""Faults under load. The fixture also asserts that the cluster never resets."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from conftest import (
    NEAREST,
    SOAK,
    WORKERS,
    eventually,
    has_ended,
    meanwhile,
    memory_kb,
    unsanitized,
)

PROTEINS = """
    CREATE TABLE p AS SELECT id, translate(repeat(md5(id::text), 1 + id % 9), '0123456789b',
      'GHIKLMNPQRS')::aa_seq AS s FROM generate_series(1, 3000) id;
    CREATE INDEX ON p USING akin (s); ANALYZE p"""
JOIN = """SELECT n.id FROM t q, LATERAL (SELECT id FROM t ORDER BY v <-> q.v LIMIT 3) n
          WHERE q.id <= {} ORDER BY q.id, n.id"""
JOBS = [
    NEAREST,
    JOIN.format(300),
    "SELECT kmeans(v, 20, '{\"max_iterations\": 3}')::text FROM t",
    "SELECT id FROM p ORDER BY s <#> (SELECT s FROM p WHERE id = 8), id LIMIT 10",
]
LONG_JOBS = [
    "SELECT count(*) FROM t a JOIN t b ON a.v <-> (b.v + a.v) < 2",
    "SELECT count(*) FROM (SELECT a.v FROM t a, t) q JOIN t ON t.v <-> q.v < 1",
    "SELECT kmeans(v, 3000) FROM t",
    "SELECT count(*) FROM p a, LATERAL (SELECT FROM p ORDER BY s <#> a.s LIMIT 1) b",
    "SELECT sw_align(s, s) FROM (SELECT repeat('MKWVTFISLL', 9000 + id)::aa_seq FROM p) long (s)",
]


def steady_jobs(cluster):
    """A step for each kind of job, which holds its result against the first."""

    def step_for(query, device="auto"):
        sql = cluster.connect()
        sql(f"SET akin.device = {device}")
        expected = sql(query)

        def step():
            assert sql(query) == expected

        return step

    cluster.connect()(PROTEINS)
    return [*map(step_for, JOBS), step_for(NEAREST, "cpu")]


def engine_of(sql):
    return eventually(lambda: sql.device("engine_pid"))


@pytest.mark.parametrize("blow", ["SIGKILL", "SIGSEGV", "SIGSTOP", "terminate"])
def test_answers_stay_right_while_the_engine_is_replaced(start, blow):
    cluster = start(ASAN_OPTIONS="handle_segv=0:detect_leaks=0", TSAN_OPTIONS="handle_segv=0")
    sql = cluster.connect()
    sql("SET akin.device = cpu")
    with meanwhile(*steady_jobs(cluster)):
        for _ in range(SOAK * (1 if blow == "SIGSTOP" else 4)):
            engine, struck = engine_of(sql), time.monotonic()
            if blow == "terminate":
                sql(f"SELECT pg_terminate_backend(pid) FROM ({WORKERS}) w")
            else:
                os.kill(engine, signal.Signals[blow])
            eventually(lambda engine=engine: has_ended(engine) and "Fallback" not in sql.plan())
            assert time.monotonic() - struck < 10


def test_a_driver_that_always_crashes_leaves_the_cpu_engine(start):
    cluster = start(AKIN_EMULATOR_DEVICES="1")
    cluster.fault.write_text("crash")
    sql = cluster.connect().outgrow_the_backend()
    eventually(lambda: "Fallback" not in sql.check(), seconds=10)
    assert "failed repeatedly" in sql.one("SELECT reason FROM akin_devices WHERE backend = 'cuda'")


@unsanitized
def test_an_engine_that_runs_out_of_memory_fails_no_query(start):
    cluster = start()
    sql = cluster.connect()
    steps = steady_jobs(cluster)
    sql("CREATE TABLE wide AS SELECT id, v || v || v || v AS v FROM t, generate_series(1, 4)")
    sql("CREATE INDEX ON wide USING akin (v); ANALYZE wide")
    wide = "SELECT v <-> (SELECT v * 2 FROM wide LIMIT 1) d FROM wide ORDER BY d LIMIT 9"
    with meanwhile(*steps):
        for spare in (2, 0) * SOAK:
            sql("REINDEX TABLE wide")
            cluster.spare_only(engine_of(sql), spare)
            sql.check(wide)


@unsanitized
def test_a_backend_that_runs_out_of_memory_reports_it(start):
    cluster = start()
    sql = cluster.connect()
    sql.check()
    sql("SET maintenance_work_mem = '1GB'")
    sql("CREATE TABLE wide AS SELECT v || v || v || v AS v FROM t, generate_series(1, 3)")
    cluster.spare_only(sql.pid, 6)
    for statement in (
        "CREATE INDEX ON wide USING akin (v)",
        "SELECT distance_matrix(array_agg(v)) FROM t",
        "SELECT sw_align(s, s) FROM CAST(repeat('MKWVTFISLL', 200000) AS aa_seq) s",
    ):
        with pytest.raises(psycopg.errors.OutOfMemory):
            sql(statement)
    cluster.limit(sql.pid, data="unlimited")
    sql.verify()


@unsanitized
def test_cancelled_queries_leak_nothing(start):
    cluster = start("log_min_messages=fatal", MALLOC_ARENA_MAX="1")
    sql = cluster.connect()
    sql(PROTEINS)
    engine = engine_of(sql)

    def cancel(rounds):
        for round_ in range(rounds):
            for query in LONG_JOBS:
                started = time.monotonic()
                with pytest.raises(psycopg.errors.QueryCanceled):
                    sql(f"SET statement_timeout = {1 + round_ * 7 % 25}; {query}")
                assert time.monotonic() - started < 1
        assert "Fallback" not in sql.offloaded()

    def handles():
        folders = (f"/proc/{pid}/{kind}" for pid in (engine, sql.pid) for kind in ("fd", "task"))
        return [len(list(Path(folder).iterdir())) for folder in folders]

    def memory():
        return [memory_kb(pid, "RssAnon") for pid in (engine, sql.pid)]

    cancel(12)
    sql(JOIN.format(10))
    first_handles, first_memory = handles(), memory()
    cancel(40 * SOAK)
    eventually(lambda: all(map(int.__le__, handles(), first_handles)), seconds=2)
    assert all(now - then < 10_000 for now, then in zip(memory(), first_memory, strict=True))
    assert sql.device("engine_pid") == engine
    assert len(sql(WORKERS)) == 1
    assert sql("SELECT name FROM pg_ls_tmpdir()") == []


def test_a_busy_database_is_dropped_and_a_frozen_engine_shut_down(start):
    cluster = start()
    cluster.connect(dbname="template1")("CREATE DATABASE other TEMPLATE postgres")
    sql, doomed = cluster.connect(), cluster.connect(dbname="other")
    engine, jobs = engine_of(sql), sql.device("jobs")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(doomed, LONG_JOBS[1])
        eventually(lambda: sql.device("jobs") > jobs)
        sql("DROP DATABASE other WITH (FORCE)")
        assert "administrator command" in str(running.exception())
        os.kill(engine, signal.SIGSTOP)
        pool.submit(sql.offloaded)
        cluster.control("stop", "-m", "fast", "-t", "4")
    assert has_ended(engine)
