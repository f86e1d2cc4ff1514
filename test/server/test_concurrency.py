"""Searches beside other sessions' changes."""

import itertools
import re
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from conftest import BLOCKED, EVERYTHING, NEAREST, SOAK, WORKERS, eventually, meanwhile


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


# Each is true if a row of t lies near the vector q. With it are a setting, and what its plan shows.
NEAR_ROWS = {
    "threshold": ("(SELECT count(*) > 0 FROM t WHERE v <-> {q} < 0.1)", "", "Index: t_v"),
    "nearest": ("(SELECT v <-> {q} FROM t ORDER BY 1 LIMIT 1) < 0.1", "", "Index: t_v"),
    "approximate": (
        "(SELECT v <-> {q} FROM t ORDER BY 1 LIMIT 1) < 0.1",
        "SET akin.recall = 0.5",
        "Recall: 0.5",
    ),
    "lateral": (
        "(SELECT min(d) < 0.1 FROM generate_series(1, 40) i,"
        " LATERAL (SELECT v <-> {q} * i::float8 AS d FROM t ORDER BY d LIMIT 1) nearest)",
        "",
        "AkinBatch.*Index: t_v",
    ),
    "join": (
        "(SELECT count(*) > 0 FROM generate_series(1, 40) i JOIN t ON v <-> {q} * i::float8 < 0.1)",
        "",
        "Index: t_v",
    ),
    "no index": (
        "(SELECT v <-> {q} FROM t ORDER BY 1 LIMIT 1) < 0.1",
        "SET enable_indexscan = off; SET akin.device = cpu",
        "AkinSearch(?!.*Index: )",
    ),
}


def begin_insert_if_absent(sql, reader, q):
    """Begins a serializable transaction, and returns the condition for its insert."""
    near, setting, shown = NEAR_ROWS[reader]
    near = near.format(q=f"'{q}'::vec")
    sql(f"SET enable_sort = off; {setting}")
    assert re.search(shown, sql.plan(f"SELECT {near}"), re.S)
    sql("BEGIN ISOLATION LEVEL SERIALIZABLE")
    return f"NOT {near}"


def test_serializable_inserts_conflict_while_an_entry_is_on_its_way(start):
    """The first client is held inside its index insert, while the second searches and inserts."""
    cluster = start()
    first, second, gate, holder = (cluster.connect() for _ in range(4))
    # The first client copies a TOASTed vector, which the table and then the index must each fetch.
    # An earlier index stops it between the two, until the TOAST index has been locked.
    gate(
        "CREATE FUNCTION pause(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS"
        " 'BEGIN IF id < 0 THEN PERFORM pg_advisory_xact_lock(1); END IF; RETURN id; END';"
        " DROP INDEX t_v; CREATE INDEX ON t (pause(id)); CREATE INDEX t_v ON t USING akin (v);"
        " CREATE TABLE source (v vec, filler text) WITH (toast_tuple_target = 128);"
        " ALTER TABLE source ALTER filler SET STORAGE plain"
    )
    toast = gate.one("SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'source'")
    waits_for = f"SELECT wait_event FROM pg_stat_activity WHERE pid = {first.pid}"
    for number, reader in enumerate(NEAR_ROWS, 1):
        q = gate.one(f"SELECT v * 1.1 FROM t WHERE id = {number}")
        gate(f"TRUNCATE source; INSERT INTO source VALUES ('{q}', repeat('x', 3000))")
        absent = [begin_insert_if_absent(sql, reader, q) for sql in (first, second)][0]
        gate("SELECT pg_advisory_lock(1)")
        with ThreadPoolExecutor() as pool:
            copying = f"INSERT INTO t SELECT -{number}, v FROM source WHERE {absent} RETURNING id"
            held = pool.submit(first, copying)
            try:
                eventually(lambda: gate(waits_for) == ["advisory"])
                holder(f"BEGIN; REINDEX INDEX {toast}_index")
                gate("SELECT pg_advisory_unlock(1)")
                eventually(lambda: gate(waits_for) == ["relation"])
                assert second(
                    f"INSERT INTO t SELECT 20000 + {number}, '{q}' WHERE {absent} RETURNING id"
                )
                second("COMMIT")
            finally:
                gate("SELECT pg_advisory_unlock_all()")
                holder.connection.rollback()
            with pytest.raises(psycopg.errors.SerializationFailure):
                held.result()
                first("COMMIT")
        first.connection.rollback()
        assert gate.one(f"SELECT count(*) FROM t WHERE v = '{q}'") == 1, reader
        for sql in (first, second):
            sql("RESET ALL")


@pytest.mark.parametrize("place", ["tail", "segment", "cells"])
def test_serializable_searches_notice_entries_that_they_cannot_see(start, place):
    cluster = start()
    first, second, other = (cluster.connect() for _ in range(3))
    for number, reader in enumerate(NEAR_ROWS, 1):
        q = other.one(f"SELECT v * 1.1 FROM t WHERE id = {number}")
        absent = [begin_insert_if_absent(sql, reader, q) for sql in (first, second)][0]
        assert first(f"INSERT INTO t SELECT -{number}, '{q}' WHERE {absent} RETURNING id")
        if place != "tail":
            other.fill(100_000 * number, 100_000 * number + 4200)
        if place == "cells":
            other("VACUUM t")
        assert second(f"INSERT INTO t SELECT 20000 + {number}, '{q}' WHERE {absent} RETURNING id")
        first("COMMIT")
        with pytest.raises(psycopg.errors.SerializationFailure):
            second("COMMIT")
        for sql in (first, second):
            sql("RESET ALL")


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


def test_a_cursor_outlasts_upkeep(start):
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
