"""The index's pages: crashes, a full disk, damage, and what akin_check makes of them."""

import contextlib
import os
import random
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from conftest import EVERYTHING, NEAREST, SOAK, eventually, has_ended

PAGE = 8192
# The server's own checksums, which PostgreSQL 18 turns on, would refuse a page that a test edits.
EDITED_PAGES = "ignore_checksum_failure=on", "log_min_messages=error"
GROW = "INSERT INTO t SELECT id + (SELECT max(id) FROM t), v * random() FROM t WHERE id <= 10000"
# Each is repeated until the crash.
WORK = {
    "build": ["REINDEX INDEX t_v"],
    "inserts": [GROW, "DELETE FROM t WHERE id > 10000 AND id % 2 = 0"],
    "vacuum": ["UPDATE t SET v = v * 1.01 WHERE id % 3 = 0", "VACUUM t"],
}


def test_replay_gives_the_same_pages_and_empties_unlogged_ones(start):
    cluster = start("wal_consistency_checking=generic")
    sql = cluster.connect()
    sql("CREATE UNLOGGED TABLE u AS TABLE t; CREATE INDEX u_v ON u USING akin (v)")
    sql.fill(10001, 20000)
    sql("DELETE FROM t WHERE id % 3 = 0")
    sql("VACUUM t")
    sql.fill(20001, 23000)
    cluster.control("restart", "-m", "immediate")
    sql = cluster.connect()
    sql.verify()
    sql.fill(23001, 28000)
    sql.verify()
    sql.fill(1, 50, table="u")
    sql.check(EVERYTHING.replace("FROM t", "FROM u"))
    assert sql.one("SELECT akin_check('u_v')") == 50


def test_a_temporary_table_is_indexed_and_kept_up(start):
    sql = start().connect()
    sql("CREATE TEMPORARY TABLE t AS TABLE t; CREATE INDEX t_v ON t USING akin (v)")
    sql("UPDATE t SET v = v * 2")
    sql("VACUUM t")
    sql.verify()


@pytest.mark.parametrize("work", WORK)
def test_the_index_survives_crashes(start, work):
    # Small buffers and an eager WAL writer put half-done work on the disk.
    cluster = start("shared_buffers=1MB", "wal_writer_delay=1ms", "log_min_messages=error")
    cluster.may_reset = True
    chance = random.Random(work)

    def repeat(sql):
        with contextlib.suppress(psycopg.OperationalError):
            while True:
                for statement in WORK[work]:
                    sql(statement)

    for round_ in range(2 * SOAK):
        sql = cluster.connect()
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(repeat, sql)
            time.sleep(chance.uniform(0.05, 0.3))
            if round_ % 2:
                os.kill(sql.pid, signal.SIGKILL)
                eventually(lambda pid=sql.pid: has_ended(pid))
            cluster.control("restart", "-m", "immediate")
            running.result()
        sql = cluster.connect()
        sql.verify()
        sql("DELETE FROM t WHERE id > 10000")
        sql("VACUUM t")
        sql.verify()


@pytest.mark.parametrize("statement", ["INSERT INTO t TABLE more", "VACUUM (FREEZE) t"])
def test_a_full_disk_loses_nothing(start, statement):
    cluster = start("max_worker_processes=0")
    sql = cluster.connect()
    # A limit on a file's size stands for the disk, so the index must be the largest file.
    sql("TRUNCATE t; ALTER TABLE t ALTER v TYPE vec(1); DROP INDEX t_v")
    sql("INSERT INTO t SELECT id, ARRAY[id] FROM generate_series(1, 270000) id")
    sql("CREATE TABLE more AS SELECT -id, v FROM t WHERE id <= 70000")
    sql("CREATE INDEX t_v ON t USING akin (" + "(" + " || ".join(["v"] * 40) + ")" + ")")
    size = sql.one("SELECT pg_relation_size('t_v')")
    assert size > 16 << 20, "smaller than a WAL segment"
    cluster.expected_warning = "skipping upkeep.*could not extend file"
    if "VACUUM" in statement:
        sql("DELETE FROM t WHERE id % 2 = 0")
        cluster.limit(sql.pid, fsize=size)
        sql(statement)
        assert "skipping upkeep" in cluster.log()
        assert sql.one("SELECT age(relfrozenxid) FROM pg_class WHERE relname = 't'") == 0
    else:
        cluster.limit(sql.pid, fsize=size)
        with pytest.raises(psycopg.Error, match="could not extend file"):
            sql(statement)
        assert sql.one("SELECT count(*) FROM t") == 270000
    assert sql.one("SELECT akin_check('t_v') - count(*) FROM t") == 0
    cluster.limit(sql.pid, fsize="unlimited")
    sql(statement)
    sql("VACUUM t")
    assert sql.one("SELECT akin_check('t_v') - count(*) FROM t") == 0


def test_vacuum_neither_truncates_the_index_nor_locks_it_exclusively(start):
    """Some minor versions of PostgreSQL cannot recover from a crash just after a truncation."""
    cluster = start("wal_keep_size=1GB")
    sql = cluster.connect()
    begin = sql.one("SELECT pg_current_wal_insert_lsn()")
    sizes = [sql.one("SELECT pg_relation_size('t_v')")]
    for kept in (3000, 100, 0):
        sql(f"DELETE FROM t WHERE id > {kept}")
        sql("VACUUM (TRUNCATE off) t")
        sizes.append(sql.one("SELECT pg_relation_size('t_v')"))
    end = sql.one("SELECT pg_switch_wal()")
    dump = ["pg_waldump", "-p", cluster.data / "pg_wal", "-s", begin, "-e", end]
    records = subprocess.run(dump, capture_output=True, text=True, check=True).stdout
    assert "rmgr: Generic" in records
    assert re.findall("desc: (?:TRUNCATE|LOCK xid).*", records) == []
    assert sizes == sorted(sizes)


def damage(cluster, offset):
    path = cluster.data / cluster.connect().one("SELECT pg_relation_filepath('t_v')")
    cluster.control("stop")
    with path.open("r+b") as file:
        file.seek(offset, os.SEEK_END if offset < 0 else os.SEEK_SET)
        byte = file.read(1)[0]
        file.seek(-1, os.SEEK_CUR)
        file.write(bytes([byte ^ 0xFD]))
    cluster.control("start")
    return cluster.connect()


def test_a_bad_page_asks_for_reindex(start):
    cluster = start(*EDITED_PAGES)
    for offset, message in [
        (24, "damaged at block 0"),
        (40, "damaged at block 0"),
        (2 * PAGE - 16, "damaged at block 1"),
        (3 * PAGE + 4000, "damaged at block 3"),
        (3 * PAGE + 13, "invalid page in block 3"),
    ]:
        sql = damage(cluster, offset)
        for query in (NEAREST, "SELECT akin_check('t_v')"):
            with pytest.raises(psycopg.Error, match=f"{message}.*\n.*REINDEX"):
                sql(query)
        sql("REINDEX INDEX t_v")
        sql.verify()
    sql.fill(10001, 10001)
    with pytest.raises(psycopg.errors.IndexCorrupted):
        damage(cluster, -PAGE + 50)("SELECT akin_check('t_v')")


def test_an_index_of_an_unknown_format_is_left_alone(start):
    cluster = start(*EDITED_PAGES)
    sql = damage(cluster, 28)  # the format version
    assert "Index: " not in sql.plan()
    for function in ("akin_check", "akin_prewarm"):
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="version 249"):
            sql(f"SELECT {function}('t_v')")
    sql.fill(10001, 10001)
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="changed without it"):
        sql("SELECT akin_check('t_v')")
    sql("REINDEX INDEX t_v")
    sql.verify()


def test_a_session_stops_using_an_index_that_another_version_abandons(start):
    """This is what a standby's session meets once a newer primary writes."""
    cluster = start("shared_buffers=1MB", *EDITED_PAGES)
    sql = cluster.connect()
    sql(f"SET enable_sort = off; PREPARE nearest AS {NEAREST}")
    assert "Index: t_v" in sql.plan("EXECUTE nearest")
    expected = sql("EXECUTE nearest")
    sql("CHECKPOINT")
    with (cluster.data / sql.one("SELECT pg_relation_filepath('t_v')")).open("r+b") as file:
        file.seek(28)
        file.write(bytes(4))
    sql("CREATE TABLE evicts (LIKE t)")
    sql("INSERT INTO evicts SELECT t.* FROM t, generate_series(1, 4)")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="changed without it"):
        sql("EXECUTE nearest")
    assert sql("EXECUTE nearest") == expected


def test_the_check_finds_rows_that_the_index_lacks(start):
    sql = start().connect()
    sql("UPDATE pg_index SET indisready = false WHERE indexrelid = 't_v'::regclass")
    sql.fill(10001, 10001)
    with pytest.raises(psycopg.errors.IndexCorrupted, match="has no entry for row"):
        sql("SELECT akin_check('t_v')")
