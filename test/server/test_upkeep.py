"""What building and keeping an index costs: memory, progress, WAL, and space under churn."""

import itertools
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from conftest import EVERYTHING, NEAREST, eventually, unsanitized

SIZE = "SELECT pg_relation_size('t_v')"
AGE = "SELECT age(relfrozenxid) FROM pg_class WHERE relname = 't'"
UPKEEP = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'akin upkeep'"
# The tail's pages and its spare ones, which a fresh index lacks.
TAIL_BYTES = 256 << 10


def settle(sql):
    eventually(lambda: not sql(UPKEEP))


def rows_scored(sql):
    sql(NEAREST)  # a query that loads the segments probes each of them
    return int(re.findall(r"Rows Scored: (\d+)", sql.plan())[0])


@unsanitized
def test_a_build_keeps_to_its_memory_and_reports_progress(start):
    cluster = start()
    sql, builder = cluster.connect(), cluster.connect()
    wide = " || ".join("v" * 7)
    sql(f"CREATE TABLE wide AS SELECT id, {wide} AS v FROM t, generate_series(1, 10)")
    sql(
        "CREATE FUNCTION pause(id int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS"
        " 'BEGIN IF id = 10000 THEN PERFORM pg_advisory_xact_lock(1); END IF; RETURN true; END'"
    )
    builder("SET maintenance_work_mem = '8MB'; LOAD 'akin'; SELECT pause(0)")
    cluster.spare_only(builder.pid, 40)  # the rows are 180 MB, and their codes 45
    sql("SELECT pg_advisory_lock(1)")
    with ThreadPoolExecutor() as pool:
        build = pool.submit(builder, "CREATE INDEX ON wide USING akin (v) WHERE pause(id)")
        progress = (
            "SELECT phase FROM pg_stat_progress_create_index"
            " WHERE tuples_done > 9000 AND blocks_total > 0"
        )
        try:
            assert eventually(lambda: sql(progress)) == ["building index: packing rows"]
        finally:
            sql("SELECT pg_advisory_unlock(1)")
        build.result()


# An update of all the rows at once needs room for two versions of each.
@pytest.mark.parametrize(("share", "rounds", "most"), [(50, 50, 1.5), (10, 40, 1.5), (1, 10, 3)])
def test_churn_reuses_the_pages_in_place(start, share, rounds, most):
    cluster = start()
    sql, holder = cluster.connect(), cluster.connect()
    size, scored = sql.one(SIZE), rows_scored(sql)
    # The index is never idle: this session has it locked, though with no snapshot.
    holder("BEGIN")
    holder.plan()
    sizes = []
    for round_ in range(rounds):
        sql(f"UPDATE t SET v = v * 1.01 WHERE id % {share} = {round_ % share}")
        sql("VACUUM t")
        sizes.append(sql.one(SIZE))
    assert sizes[-1] <= most * size + TAIL_BYTES
    assert sizes[-1] <= 1.1 * sizes[rounds // 2]
    assert rows_scored(sql) <= 1.25 * scored
    sql.verify()


def test_an_old_snapshot_holds_no_pages(start):
    cluster = start()
    sql, holder = cluster.connect(), cluster.connect()
    holder("BEGIN ISOLATION LEVEL REPEATABLE READ")
    expected = holder(NEAREST)
    for first in range(10001, 22001, 300):
        sql.fill(first, first + 299)
    settle(sql)
    assert holder(NEAREST) == expected
    sql("CREATE INDEX fresh ON t USING akin (v)")
    assert sql.one(SIZE) <= 1.5 * sql.one(SIZE.replace("t_v", "fresh")) + TAIL_BYTES


def test_a_standbys_reader_outlasts_the_reuse_of_its_pages(start):
    settings = "max_standby_streaming_delay=-1", "enable_sort=off"
    primary = start(*settings)
    replica = start(*settings, primary=primary)
    sql, reader = primary.connect(), replica.connect()
    expected = reader(EVERYTHING)
    reader(f"BEGIN; DECLARE c CURSOR FOR {EVERYTHING}")
    rows = []
    for first in (10001, 20001, 40001):
        rows += reader("FETCH 300 FROM c")
        sql.fill(first, 2 * first - 2)
        replica.catch_up_with(primary)
    assert rows + reader("FETCH ALL FROM c") == expected


def is_in_cells(sql):
    sql("SET akin.recall = 0.5")
    scored = rows_scored(sql)
    sql("RESET akin.recall")
    return scored < sql.one("SELECT count(*) FROM t") / 3


def insert_one_by_one(sql, first, last):
    sql(
        f"DO $$ BEGIN FOR id IN {first}..{last} LOOP INSERT INTO t SELECT id,"
        " ARRAY(SELECT random() + 0 * id FROM generate_series(1, 64)); COMMIT; END LOOP; END $$"
    )


@pytest.mark.parametrize("workers", [0, 8])
def test_an_index_that_was_created_empty_gets_cells_with_no_vacuum(start, workers):
    sql = start(f"max_worker_processes={workers}").connect()
    sql("TRUNCATE t")
    insert_one_by_one(sql, 1, 12000)
    eventually(lambda: is_in_cells(sql))
    sql.verify()


def test_inserts_and_searches_do_not_wait_for_upkeep(start):
    cluster = start("statement_timeout=20s")
    sql, observer = cluster.connect(), cluster.connect()
    last = 10000
    while not (workers := observer(UPKEEP)):
        insert_one_by_one(sql, last + 1, last := last + 500)
    # Between its turns a worker holds no page, which no other process could do without.
    while True:
        os.kill(workers[0], signal.SIGSTOP)
        eventually(lambda: "State:\tT" in Path(f"/proc/{workers[0]}/status").read_text())
        if observer(UPKEEP + " AND wait_event = 'Extension'"):
            break
        os.kill(workers[0], signal.SIGCONT)
    try:
        insert_one_by_one(sql, last + 1, last + 5000)
        sql.verify()
    finally:
        os.kill(workers[0], signal.SIGCONT)
    settle(sql)
    assert is_in_cells(sql)


def test_the_upkeep_worker_lets_its_index_be_dropped(start):
    cluster = start()
    sql = cluster.connect()
    for _ in range(3):
        insert_one_by_one(sql, 10001, 11000)
        sql("DELETE FROM t WHERE id > 10000; DROP INDEX t_v; CREATE INDEX t_v ON t USING akin (v)")
    settle(sql)
    sql.verify()
    assert "ERROR" not in cluster.log()


def test_an_owner_can_force_the_drop_of_a_database_in_upkeep(start):
    cluster = start(bare=True)
    admin = cluster.connect()
    admin("CREATE ROLE app LOGIN")
    admin("CREATE DATABASE app OWNER app")
    with cluster.connect(dbname="app").connection as setup:
        setup.execute("CREATE EXTENSION akin")
    sql, owner = cluster.connect(user="app", dbname="app"), cluster.connect(user="app")
    sql("CREATE TABLE t (id int, v vec(64)); CREATE INDEX ON t USING akin (v)")
    eventually(lambda: insert_one_by_one(sql, 1, 200) or admin(UPKEEP))
    owner("DROP DATABASE app WITH (FORCE)")
    assert not admin(UPKEEP)


def test_inserts_do_the_upkeep_if_their_worker_cannot_log_in(start):
    cluster = start()
    admin = cluster.connect()
    admin("TRUNCATE t; CREATE ROLE app LOGIN; GRANT INSERT ON t TO app")
    sql = cluster.connect(user="app")
    admin("ALTER ROLE app NOLOGIN")
    insert_one_by_one(sql, 1, 12000)
    assert is_in_cells(admin)
    admin.verify()


def test_the_upkeep_worker_holds_back_no_vacuum(start):
    cluster = start()
    sql, observer = cluster.connect(), cluster.connect()
    working = UPKEEP.replace("pid", "backend_xmin IS NULL") + " AND state = 'active'"
    samples = []
    with ThreadPoolExecutor() as pool:
        load = pool.submit(insert_one_by_one, sql, 10001, 40000)
        while not load.done():
            samples += observer(working)
        load.result()
    # The view does not read a process's state and its xmin at one moment.
    assert sum(samples) > 0.9 * len(samples) > 0


def test_a_load_leaves_the_index_little_larger_than_a_build(start):
    sql = start().connect()
    sql("CREATE TABLE source (LIKE t, PRIMARY KEY (id))")
    sql.fill(10001, 100000, table="source")
    for first in range(10001, 100001, 500):
        sql(f"INSERT INTO t SELECT * FROM source WHERE id BETWEEN {first} AND {first + 499}")
    settle(sql)
    sql("CREATE INDEX fresh ON t USING akin (v)")
    assert sql.one(SIZE) <= 1.5 * sql.one(SIZE.replace("t_v", "fresh"))


def test_a_vacuum_ends_while_a_load_goes_on(start):
    cluster = start("statement_timeout=60s")
    sql, vacuumer = cluster.connect(), cluster.connect()
    sql(WIDE_INDEX.replace("v || " * 56, ""))
    load = "INSERT INTO t SELECT id + {}, v * 1.01 FROM t WHERE id <= 1000"
    with ThreadPoolExecutor() as pool:
        for batch in range(1, 100):
            sql(load.format(10000 * batch))
            if batch == 3:
                vacuum = pool.submit(vacuumer, "VACUUM t")
            if batch > 3 and vacuum.done():
                break
        assert vacuum.done()
    assert sql.one("SELECT akin_check('t_v')") == 10000 + 1000 * batch


def test_inserts_do_not_cancel_autovacuum(start):
    settings = "autovacuum=on", "autovacuum_naptime=1", "autovacuum_vacuum_cost_delay=0"
    cluster = start("deadlock_timeout=1ms", "log_lock_waits=on", *settings)
    sql = cluster.connect()
    sql("ALTER TABLE t SET (vacuum_truncate = off); DELETE FROM t WHERE id % 2 = 0")
    sql("SELECT pg_stat_force_next_flush()")
    ids = itertools.count(10001, 1000)

    def is_vacuumed():
        insert_one_by_one(sql, first := next(ids), first + 199)
        sql.fill(first + 200, first + 999)
        return sql.one("SELECT last_autovacuum FROM pg_stat_user_tables")

    eventually(is_vacuumed)
    assert "canceling autovacuum task" not in cluster.log()


def wal_bytes(sql, statement):
    before = sql.one("SELECT pg_current_wal_insert_lsn()")
    sql(statement)
    settle(sql)
    return sql.one(f"SELECT pg_current_wal_insert_lsn() - '{before}'")


def test_upkeep_logs_in_proportion_to_what_changed(start):
    sql = start("full_page_writes=off").connect().outgrow_the_backend()
    sql("VACUUM t")
    row_bytes = sql.one(SIZE) / 40000
    sql("CREATE TABLE plain (LIKE t, PRIMARY KEY (id))")
    for rows in (800, 20000):
        insert = f"INSERT INTO {{}} SELECT id + {100 * rows}, v * 1.01 FROM t WHERE id <= {rows}"
        logged = wal_bytes(sql, insert.format("t")) - wal_bytes(sql, insert.format("plain"))
        assert logged < 10 * rows * row_bytes
    sql("VACUUM t")
    sql("DELETE FROM t WHERE id % 100 = 0")
    assert wal_bytes(sql, "VACUUM (INDEX_CLEANUP on) t") < sql.one(SIZE) / 10


# The index's expression makes its rows long, so that a step of upkeep needs tens of megabytes.
WIDE_INDEX = "DROP INDEX t_v; CREATE INDEX t_v ON t USING akin ((" + " || ".join("v" * 64) + "))"


@unsanitized
@pytest.mark.parametrize("workers", [0, 2])
def test_vacuum_freezes_though_upkeep_lacks_memory(start, workers):
    cluster = start("min_parallel_index_scan_size=0")
    cluster.expected_warning = 'skipping upkeep of index "t_v"'
    sql, vacuumer = cluster.connect(), cluster.connect()
    sql(WIDE_INDEX)
    sql("DELETE FROM t WHERE id % 2 = 0")
    vacuumer("LOAD 'akin'; SET maintenance_work_mem = '1MB'")
    cluster.spare_only(vacuumer.pid, 3)
    vacuumer(f"VACUUM (FREEZE, PARALLEL {workers}) t")
    assert workers > 0 or "skipping upkeep" in cluster.log()
    assert sql.one(AGE) == 0
    assert sql.one("SELECT akin_check('t_v')") == 5000


def test_a_cancel_stops_upkeep(start):
    cluster = start()
    sql, observer = cluster.connect(), cluster.connect()
    sql("DELETE FROM t WHERE id % 2 = 0")
    sql("SET vacuum_cost_delay = 20; SET vacuum_cost_limit = 20")
    phase = "SELECT phase FROM pg_stat_progress_vacuum"
    with ThreadPoolExecutor() as pool:
        vacuum = pool.submit(sql, "VACUUM t")
        eventually(lambda: observer(phase) == ["cleaning up indexes"], seconds=120)
        observer(f"SELECT pg_cancel_backend({sql.pid})")
        with pytest.raises(psycopg.errors.QueryCanceled):
            vacuum.result()
    sql("RESET ALL")
    sql.verify()
    sql("VACUUM t")
    assert rows_scored(sql) <= 5500, "the dead rows were not purged"
