"""Searches beside other sessions' changes."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from conftest import EVERYTHING, NEAREST, SOAK, WORKERS, eventually, meanwhile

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


@pytest.mark.parametrize("level", ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"])
def test_each_level_sees_what_it_should(start, level):
    cluster = start()
    reader, writer = cluster.connect(), cluster.connect()
    reader(f"BEGIN ISOLATION LEVEL {level}")
    before = reader(NEAREST)
    assert "Index: t_v" in reader.plan()
    writer(f"BEGIN; DELETE FROM t WHERE id = {before[1]}")
    writer("INSERT INTO t SELECT 0, v * 1.001 FROM t WHERE id = 1")
    assert reader(NEAREST) == before
    writer("COMMIT")
    writer.fill(10001, 15000)
    writer("VACUUM t")
    after = writer(NEAREST)
    assert after[:2] == [1, 0]
    assert reader(NEAREST) == (after if level == "READ COMMITTED" else before)


def test_hot_updates_and_reused_tids_find_the_right_rows(start):
    sql = start().connect()
    sql("ALTER TABLE t ADD note int, SET (fillfactor = 50)")
    sql("VACUUM FULL t")
    size = sql.one("SELECT pg_relation_size('t_v')")
    for note in range(3):
        sql(f"UPDATE t SET note = {note} WHERE id % 2 = 1")
        sql.verify()
    assert sql.one("SELECT pg_relation_size('t_v')") == size, "the updates were not HOT"
    freed = sql("DELETE FROM t WHERE id > 9500 RETURNING ctid")
    sql("VACUUM (INDEX_CLEANUP on) t")
    sql.fill(10001, 10500)
    assert set(freed) & set(sql("SELECT ctid FROM t"))
    sql.verify()


def test_a_cursor_outlasts_compactions(start):
    cluster = start("enable_sort=off")
    reader, writer = cluster.connect(), cluster.connect()
    expected = reader(EVERYTHING)
    reader(f"BEGIN; DECLARE c CURSOR FOR {EVERYTHING}")
    rows = []
    for _ in range(3):
        rows += reader("FETCH 300 FROM c")
        writer("UPDATE t SET v = v * 1.5 WHERE id % 2 = 0")
        writer("VACUUM t")
    writer(f"SELECT pg_terminate_backend(pid, 5000) FROM ({WORKERS}) w")  # and its cache with it
    assert rows + reader("FETCH ALL FROM c") == expected
    reader("COMMIT")
    writer.verify()


@pytest.mark.parametrize(
    "upkeep", ["VACUUM (INDEX_CLEANUP on) t", "REINDEX INDEX CONCURRENTLY t_v"]
)
def test_searches_stay_exact_under_writes_and_upkeep(start, upkeep):
    cluster = start()
    maintainer, reader, checker = (cluster.connect() for _ in range(3))
    depths = itertools.cycle(["LIMIT 10", "LIMIT 2000"])

    def write(first):
        sql = cluster.connect()
        for at in range(first, first + 15000 * SOAK, 500):
            sql.fill(at, at + 499)
            sql(f"DELETE FROM t WHERE id BETWEEN {max(first, at - 1000)} AND {at} AND id % 4 > 0")
            sql(f"UPDATE t SET v = v * 0.99 WHERE id BETWEEN {at} AND {at + 99}")
            sql(f"DELETE FROM t WHERE id BETWEEN {first} AND {at - 15000}")

    steps = (
        lambda: maintainer(upkeep),
        lambda: reader.check(EVERYTHING + next(depths)),
        lambda: checker("SELECT akin_check('t_v')" if "VACUUM" in upkeep else NEAREST),
    )
    with meanwhile(*steps), ThreadPoolExecutor(2) as pool:
        list(pool.map(write, (10_000_000, 20_000_000)))
    checker.verify()
