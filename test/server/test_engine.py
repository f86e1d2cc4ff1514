"""The worker and its engine: starting, limits, batching, and answers that survive failures."""

import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from conftest import EVERYTHING, NEAREST, WORKERS, eventually, has_ended

WAITING = (
    "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'Extension' AND state = 'active'"
)


def test_the_first_searches_start_one_worker(start):
    cluster = start()
    sessions = [cluster.connect() for _ in range(4)]
    assert sessions[0](WORKERS) == []
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda sql: sql.check(), sessions))
    assert "Fallback" not in sessions[0].offloaded()
    eventually(lambda: len(sessions[0](WORKERS)) == 1)
    assert stat.S_IMODE((cluster.data / "pg_stat_tmp/akin.sock").stat().st_mode) == 0o600


def test_a_cursor_outlives_the_worker(start):
    sql = start("akin.device=cpu").connect()
    sql(f"BEGIN; SET LOCAL enable_sort = off; DECLARE c CURSOR FOR {EVERYTHING}")
    rows = sql("FETCH 5 FROM c")
    engine = sql.device("engine_pid")
    sql(f"SELECT pg_terminate_backend(pid, 10000) FROM ({WORKERS}) workers")
    assert has_ended(engine)
    rows += sql("FETCH ALL FROM c")
    sql("SET LOCAL akin.enable_search = off")
    assert rows == sql(EVERYTHING)


def test_with_no_worker_slot_the_backend_scores(start):
    sql = start("max_worker_processes=0").connect()
    assert "Fallback" not in sql.check()
    assert "Fallback: no background worker slot is free" in sql.offloaded()
    assert sql.device("state") == "fallback"
    sql("SET akin.device = cuda")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="worker slot"):
        sql(NEAREST)


def test_a_cancelled_wait_leaves_no_stale_reply(start):
    sql = start("akin.device=cpu").connect()
    sql.check()
    engine = sql.device("engine_pid")
    os.kill(engine, signal.SIGSTOP)
    with pytest.raises(psycopg.errors.QueryCanceled):
        sql("SET statement_timeout = 200; " + NEAREST.replace("id = 1", "id = 2"))
    os.kill(engine, signal.SIGCONT)
    assert "Fallback" not in sql.check()


def test_waiting_queries_are_merged(start):
    cluster = start("akin.device=cpu")
    sql = cluster.connect()
    queries = [NEAREST.replace("id = 1", f"id = {n}") for n in range(1, 8)]
    queries += [query.replace("<->", "<=>") for query in queries]
    sessions = [cluster.connect() for _ in queries]
    expected = [session(query) for session, query in zip(sessions, queries, strict=True)]
    engine, jobs, batches = (sql.device(column) for column in ("engine_pid", "jobs", "batches"))
    os.kill(engine, signal.SIGSTOP)
    with ThreadPoolExecutor(len(queries)) as pool:
        found = pool.map(lambda session, query: session(query), sessions, queries)
        eventually(lambda: sql.one(WAITING) == len(queries))
        os.kill(engine, signal.SIGCONT)
        assert list(found) == expected
    assert (sql.device("jobs"), sql.device("batches")) == (jobs + len(queries), batches + 1)


def test_limits_apply_on_reload(start):
    sql = start().connect().outgrow_the_backend()
    loaded = sql.one("SELECT akin_prewarm('t_v')")
    assert 2 << 20 < loaded <= sql.device("memory_used") < 1.1 * loaded
    sql.configure("akin.threads", 3)
    sql.configure("akin.memory_limit", "1MB")
    eventually(lambda: sql.device("memory_limit") == 1 << 20)
    assert sql.device("capability").endswith("3 threads")
    assert "Fallback: the index exceeds the engine's memory limit" in sql.check()
    assert "Fallback" not in sql.offloaded()
    assert sql.device("memory_used") <= 1 << 20


@pytest.mark.parametrize("mode", ["smart", "fast", "immediate"])
def test_the_engine_ends_with_the_server(start, mode):
    cluster = start()
    sql = cluster.connect()
    engine = sql.device("engine_pid")
    sql("CREATE DATABASE other")
    sql("DROP DATABASE other")
    sql.connection.close()
    cluster.control("stop", "-m", mode)
    eventually(lambda: has_ended(engine))
