"""Searches beside other sessions' changes."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from conftest import NEAREST, eventually

BLOCKED = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"


@pytest.mark.parametrize("indexed", [True, False])
def test_for_update_rechecks_a_changed_row(start, indexed):
    cluster = start("akin.device=cpu", f"enable_indexscan={indexed}")
    writer, locker, observer = (cluster.connect() for _ in range(3))
    origin = writer.one("SELECT v FROM t WHERE id = 1")
    distance = f"v <-> '{origin}'"
    query = f"SELECT ARRAY[id, {distance}] FROM t WHERE {distance} < 3 ORDER BY {distance} LIMIT 3"
    assert "AkinSearch" in locker.plan(query + " FOR UPDATE")
    (_, _), (second, _), third = writer(query)
    writer("BEGIN; UPDATE t SET v = v * 1.01 WHERE id = 1")
    writer(f"UPDATE t SET v = v * 100 WHERE id = {second}")
    with ThreadPoolExecutor() as pool:
        locked = pool.submit(locker, query + " FOR UPDATE")
        eventually(lambda: observer.one(BLOCKED))
        writer("COMMIT")
        assert locked.result() == writer(query)
    assert locked.result()[0][1] > 0
    assert locked.result()[1] == third


def test_serializable_searches_conflict_with_inserts(start):
    cluster = start()
    first, second = cluster.connect(), cluster.connect()
    query = f"SELECT id FROM t ORDER BY v <-> '{first.one('SELECT v FROM t WHERE id = 1')}' LIMIT 1"
    for sql in (first, second):
        sql("BEGIN ISOLATION LEVEL SERIALIZABLE")
        assert "Index: t_v" in sql.plan(query)
    first.fill(20001, 20001)
    second.fill(20002, 20002)
    first("COMMIT")
    with pytest.raises(psycopg.errors.SerializationFailure):
        second("COMMIT")


def test_searches_stay_exact_under_writes_vacuum_and_a_concurrent_build(start):
    cluster = start()
    done = threading.Event()

    def write(first):
        sql = cluster.connect()
        for at in range(first, first + 30000, 500):
            sql.fill(at, at + 499)
            sql(f"DELETE FROM t WHERE id BETWEEN {at - 1000} AND {at} AND id % 4 > 0")

    def maintain():
        sql = cluster.connect()
        while not done.is_set():
            sql("VACUUM (INDEX_CLEANUP on, TRUNCATE off) t")
            sql("REINDEX INDEX CONCURRENTLY t_v")

    def read():
        sql = cluster.connect()
        while not done.is_set():
            sql.check(NEAREST.replace("LIMIT 10", "LIMIT 2000"))

    with ThreadPoolExecutor(5) as pool:
        background = [pool.submit(task) for task in (maintain, read, read)]
        try:
            list(pool.map(write, (100000, 200000)))
        finally:
            done.set()
        for task in background:
            task.result()
    cluster.connect().check(NEAREST.replace("LIMIT 10", ""))
