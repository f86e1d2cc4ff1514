"""The index's pages: WAL, standbys, dumps, damage, and the build's memory and progress."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from conftest import NEAREST, eventually

EVERYTHING = NEAREST.replace("LIMIT 10", "")


def churn(sql):
    sql.fill(10001, 20000)
    sql("DELETE FROM t WHERE id % 3 = 0")
    sql("VACUUM t")
    sql.fill(20001, 23000)


def test_the_index_recovers_from_wal(start):
    cluster = start("wal_consistency_checking=generic")
    sql = cluster.connect()
    sql("CREATE UNLOGGED TABLE u AS TABLE t; CREATE INDEX ON u USING akin (v)")
    churn(sql)
    cluster.control("restart", "-m", "immediate")
    sql = cluster.connect()
    sql.check(EVERYTHING)
    sql.fill(23001, 28000)
    sql.check(EVERYTHING)
    sql.fill(1, 50, table="u")
    sql.check(EVERYTHING.replace("FROM t", "FROM u"))


def test_a_standby_answers_from_its_own_engine(start):
    primary = start()
    sql = primary.connect()
    sql.check()
    standby = start(primary=primary).connect()
    churn(sql)
    eventually(lambda: standby.one("SELECT max(id) FROM t") == 23000)
    assert "Fallback" not in standby.check(EVERYTHING)
    assert standby.device("engine_pid") != sql.device("engine_pid")


def test_a_dump_restores(start):
    cluster = start()
    sql = cluster.connect()
    expected = sql(NEAREST)
    sql("CREATE SCHEMA elsewhere; ALTER EXTENSION akin SET SCHEMA elsewhere")
    server = ["-h", cluster.folder, "-U", "postgres", "postgres"]
    dump = subprocess.check_output(["pg_dump", "--clean", *server], env=cluster.environment)
    restore = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", *server]
    subprocess.run(restore, input=dump, env=cluster.environment, check=True)
    sql("SET search_path = public, elsewhere")
    sql.check()
    assert sql(NEAREST) == expected


def test_binary_copy_round_trips_and_refuses_bad_values(start):
    sql = start().connect()
    cursor = sql.connection.cursor()
    with cursor.copy("COPY (SELECT v FROM t WHERE id = 1) TO STDOUT BINARY") as copy:
        good = b"".join(copy)
    sql("CREATE TABLE copied (v vec)")

    def load(data):
        with cursor.copy("COPY copied FROM STDIN BINARY") as copy:
            copy.write(data)

    load(good)
    for at, damage, sqlstate in [
        (25, b"\x01", "22P03"),
        (27, b"\x01", "22P03"),
        (29, b"\x7f\xc0", "22000"),
    ]:
        with pytest.raises(psycopg.DataError) as error:
            load(good[:at] + damage + good[at + len(damage) :])
        assert error.value.sqlstate == sqlstate
    assert sql("TABLE copied") == sql("SELECT v FROM t WHERE id = 1")


@pytest.mark.parametrize(
    ("offset", "message"), [(28, "has format version 255"), (2 * 8192 - 16, "damaged at block 1")]
)
def test_a_bad_page_asks_for_reindex(start, offset, message):
    cluster = start("ignore_checksum_failure=on", "log_min_messages=error")
    path = cluster.data / cluster.connect().one("SELECT pg_relation_filepath('t_v')")
    cluster.control("stop")
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff")
    cluster.control("start")
    sql = cluster.connect()
    with pytest.raises(psycopg.Error, match=f"{message}.*\n.*REINDEX"):
        sql(NEAREST)
    sql("REINDEX INDEX t_v")
    sql.check()


def test_a_build_keeps_to_its_memory_and_reports_progress(start):
    cluster = start("shared_buffers=1MB")
    sql, builder = cluster.connect(), cluster.connect()
    wide = " || ".join("v" * 8)
    sql(f"CREATE TABLE wide AS SELECT id, {wide} AS v FROM t, generate_series(1, 3)")
    sql(
        "CREATE FUNCTION pause(id int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS"
        " 'BEGIN IF id = 10000 THEN PERFORM pg_advisory_xact_lock(1); END IF; RETURN true; END'"
    )
    builder("SET maintenance_work_mem = '8MB'; LOAD 'akin'; SELECT pause(0)")
    before = builder.peak_kb()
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
    # The rows are 60 MB. The allowance is for code and caches that the build touches first.
    assert builder.peak_kb() - before < (8 + 6) * 1024
