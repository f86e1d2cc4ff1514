"""What building and keeping an index costs: memory, progress, and space under churn."""

import os
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from conftest import NEAREST, eventually, unsanitized

SIZE = "SELECT pg_relation_size('t_v')"
AGE = "SELECT age(relfrozenxid) FROM pg_class WHERE relname = 't'"
# The pages of recent inserts, which a fresh index lacks.
TAIL_BYTES = 2 << 20


def rows_scored(sql):
    sql(NEAREST)  # a query that loads the segments spends its budget on each of them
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


@pytest.mark.parametrize(("share", "rounds", "most"), [(10, 30, 2), (1, 10, 3.5)])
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
    assert sizes[-1] <= 1.05 * sizes[rounds // 2]
    assert rows_scored(sql) <= 1.2 * scored
    sql.verify()


def test_an_old_snapshot_does_not_multiply_the_index(start):
    cluster = start()
    sql, holder = cluster.connect(), cluster.connect()
    size = sql.one(SIZE)
    holder("BEGIN ISOLATION LEVEL REPEATABLE READ")
    expected = holder(NEAREST)
    for first in range(10001, 16001, 300):
        sql.fill(first, first + 299)
        sql("VACUUM t")
    assert sql.one(SIZE) <= 4 * size + TAIL_BYTES
    assert holder(NEAREST) == expected
    holder("COMMIT")
    sql("VACUUM t")
    sql("SET akin.recall = 0.5")
    assert rows_scored(sql) < 5000, "the new rows are not in cells"


@pytest.mark.parametrize("kind", ["TABLE", "TEMPORARY TABLE"])
def test_a_snapshot_that_cannot_see_the_table_holds_no_pages(start, kind):
    cluster = start()
    sql = cluster.connect()
    sql("CREATE DATABASE other")
    sql(f"CREATE {kind} u AS TABLE t; CREATE INDEX u_v ON u USING akin (v)")
    holder = cluster.connect(dbname="other" if kind == "TABLE" else "postgres")
    holder("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    sizes = []
    for _ in range(10):
        sql("UPDATE u SET v = v * 1.01")
        sql("VACUUM u")
        sizes.append(sql.one(SIZE.replace("t_v", "u_v")))
    assert sizes[-1] <= 1.05 * sizes[4]
    assert sql.one("SELECT akin_check('u_v')") == 10000


def test_a_standbys_snapshot_holds_the_pages(start):
    settings = "hot_standby_feedback=on", "wal_receiver_status_interval=1"
    primary = start(*settings)
    sql, reader = primary.connect(), start(*settings, primary=primary).connect()
    reader("BEGIN ISOLATION LEVEL REPEATABLE READ")
    expected = reader(NEAREST)
    eventually(lambda: sql.one("SELECT backend_xmin FROM pg_stat_replication"))
    notices = []
    sql.connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    sql.fill(10001, 15000)
    sql("VACUUM t")
    sql("SELECT txid_current()")
    sql("VACUUM (VERBOSE, INDEX_CLEANUP on) t")
    assert re.search(r'"t_v": .* [1-9]\d* currently deleted, 0 reusable', "".join(notices))
    assert reader(NEAREST) == expected


def start_with_compaction_due(start, *settings, **environment):
    """A cluster whose index needs more temporary space to compact than a small limit allows."""
    cluster = start("work_mem=64kB", *settings, **environment)
    sql = cluster.connect()
    sql("ALTER TABLE t SET (autovacuum_enabled = off); CREATE INDEX ON t (id)")
    sql("DELETE FROM t WHERE id % 5 = 0")
    sql.fill(10001, 15000)
    return cluster, sql


def is_compact(sql):
    sql("SET akin.recall = 0.5")
    scored = rows_scored(sql)
    sql("RESET akin.recall")
    return scored < 5000


def temporary_files(cluster):
    return list(cluster.data.glob("base/pgsql_tmp/*"))


@pytest.mark.parametrize("workers", [0, 2])
def test_vacuum_freezes_though_compaction_lacks_temporary_space(start, workers):
    cluster, sql = start_with_compaction_due(start, "min_parallel_index_scan_size=0")
    cluster.expected_warning = 'skipping compaction of index "t_v".*temp_file_limit'
    notices = []
    sql.connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    sql("SET temp_file_limit = '256kB'")
    sql(f"VACUUM (FREEZE, VERBOSE, PARALLEL {workers}) t")
    assert any("skipping compaction" in notice for notice in notices)
    assert any(re.match("launched [12] parallel", notice) for notice in notices) == (workers > 0)
    assert sql.one(AGE) == 0
    assert sql("SELECT reltuples FROM pg_class WHERE relname IN ('t', 't_v')") == [13000] * 2
    assert temporary_files(cluster) == []
    sql("RESET temp_file_limit")
    sql.verify()
    assert not is_compact(sql)
    sql("VACUUM t")
    assert is_compact(sql)


@pytest.mark.parametrize("command", ["vacuum", "analyze"])
def test_autovacuum_finishes_though_compaction_lacks_temporary_space(start, command):
    settings = "autovacuum=on", "autovacuum_naptime=1", "autovacuum_vacuum_cost_delay=0"
    cluster, sql = start_with_compaction_due(start, *settings)
    cluster.expected_warning = 'skipping compaction of index "t_v".*temp_file_limit'
    sql.configure("temp_file_limit", "256kB")
    eventually(lambda: cluster.connect().one("SHOW temp_file_limit") == "256kB")
    never = {
        "vacuum": "autovacuum_analyze_threshold = 1e6",
        "analyze": "autovacuum_vacuum_threshold = 1e6, autovacuum_vacuum_insert_threshold = -1",
    }[command]
    sql(f"SELECT pg_stat_force_next_flush(); ALTER TABLE t SET (autovacuum_enabled, {never})")
    # ANALYZE is counted before it visits the indexes, but its statistics are committed after.
    finished = {
        "vacuum": "SELECT last_autovacuum FROM pg_stat_user_tables",
        "analyze": "SELECT (histogram_bounds::text::int[])[101] = 15000 FROM pg_stats"
        " WHERE tablename = 't' AND attname = 'id'",
    }[command]
    eventually(lambda: sql.one(finished))
    assert "skipping compaction" in cluster.log()
    assert "ERROR" not in cluster.log()


@unsanitized
def test_vacuum_freezes_though_compaction_lacks_memory(start):
    cluster = start("work_mem=1GB", "maintenance_work_mem=64MB")
    cluster.expected_warning = 'skipping compaction of index "t_v"'
    sql = cluster.connect()
    sql("DROP INDEX t_v; CREATE INDEX t_v ON t USING akin ((" + " || ".join("v" * 24) + "))")
    sql("DELETE FROM t WHERE id % 5 = 0")
    for megabytes in (4, 12, 24):
        vacuumer = cluster.connect()
        vacuumer("LOAD 'akin'; SET maintenance_work_mem = '1MB'")
        cluster.spare_only(vacuumer.pid, megabytes)
        vacuumer("VACUUM (FREEZE) t")
        assert sql.one(AGE) == 0
        assert sql.one("SELECT akin_check('t_v')") == 8000
    assert cluster.log().count("skipping compaction") == 3


# Reports as many free kilobytes as the setting test.free_kb says.
SMALL_DISK = """
    #include <stdbool.h>
    #include <stdlib.h>
    #include <sys/statvfs.h>
    __attribute__((weak)) const char* GetConfigOption(const char*, bool, bool);
    int statvfs(const char* path, struct statvfs* disk) {
      *disk = (struct statvfs){.f_frsize = 1024, .f_blocks = 1 << 30};
      disk->f_bavail = atol(GetConfigOption("test.free_kb", false, false));
      return 0;
    }"""


@unsanitized
def test_a_compaction_takes_no_space_unless_it_has_room(start):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        library = f"{folder}/small_disk.so"
        command = ["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"]
        subprocess.run(command, input=SMALL_DISK, text=True, check=True)
        cluster, sql = start_with_compaction_due(start, LD_PRELOAD=library)
    del cluster.environment["LD_PRELOAD"]
    cluster.expected_warning = 'skipping compaction of index "t_v".*free disk space'
    size = sql.one(SIZE)
    sql(f"SET test.free_kb = {size // 1024}")
    sql("VACUUM (FREEZE) t")
    assert "skipping compaction" in cluster.log()
    assert (sql.one(SIZE), sql.one(AGE)) == (size, 0)
    sql.verify()
    sql(f"SET test.free_kb = {4 * size // 1024}")
    sql("VACUUM t")
    assert is_compact(sql)

    # A rewrite that fits in the freed pages needs no room.
    sql("SET test.free_kb = 0; DELETE FROM t WHERE id > 1000")
    sql("VACUUM t")
    assert rows_scored(sql) <= 800


def test_a_cancel_stops_a_compaction(start):
    cluster, sql = start_with_compaction_due(start)
    observer = cluster.connect()
    # This leaves only the compaction to do, which the delays then hold among its temporary files.
    cluster.expected_warning = "skipping compaction.*temp_file_limit"
    sql("SET temp_file_limit = 0")
    sql("VACUUM (FREEZE) t")
    sql("RESET temp_file_limit")
    sql("SET vacuum_cost_delay = 50; SET vacuum_cost_limit = 1; SET maintenance_work_mem = '1MB'")
    with ThreadPoolExecutor() as pool:
        vacuum = pool.submit(sql, "VACUUM t")
        eventually(lambda: temporary_files(cluster), seconds=120)
        observer(f"SELECT pg_cancel_backend({sql.pid})")
        with pytest.raises(psycopg.errors.QueryCanceled):
            vacuum.result()
    sql("RESET ALL")
    assert temporary_files(cluster) == []
    sql.verify()
    sql("VACUUM t")
    assert is_compact(sql)


def test_autovacuum_arranges_a_table_that_was_indexed_empty(start):
    sql = start("autovacuum=on", "autovacuum_naptime=1", "autovacuum_vacuum_cost_delay=0").connect()
    sql("TRUNCATE t")
    sql.fill(1, 10000)
    sql("SET akin.recall = 0.5")
    eventually(lambda: rows_scored(sql) < 5000)
