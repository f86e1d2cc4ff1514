"""What building and keeping an index costs: memory, progress, and space under churn."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import eventually, unsanitized

SIZE = "SELECT pg_relation_size('t_v')"


def rows_scored(sql):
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


@pytest.mark.parametrize("vacuum_every", [1, 10])
def test_churn_does_not_bloat_the_index(start, vacuum_every):
    sql = start().connect()
    size, scored = sql.one(SIZE), rows_scored(sql)
    for round_ in range(1, 11):
        sql("UPDATE t SET v = v * 1.01")
        if round_ % vacuum_every == 0:
            sql("VACUUM t")
    assert sql.one(SIZE) <= 1.5 * size
    assert rows_scored(sql) <= 1.2 * scored
    sql.verify()


def test_an_index_that_is_never_idle_reuses_its_pages(start):
    cluster = start()
    sql, holder = cluster.connect(), cluster.connect()
    sql("INSERT INTO t SELECT -id, v * 2 FROM t")
    # A lock with no snapshot forbids truncation, but not reuse.
    holder("BEGIN")
    holder.plan()
    sizes = []
    for _ in range(6):
        sql("UPDATE t SET v = v * 1.01")
        sql("VACUUM t")
        sizes.append(sql.one(SIZE))
    assert sizes[-1] <= 1.1 * sizes[2]
    sql.verify()


def test_autovacuum_arranges_a_table_that_was_indexed_empty(start):
    sql = start("autovacuum=on", "autovacuum_naptime=1", "autovacuum_vacuum_cost_delay=0").connect()
    sql("TRUNCATE t")
    sql.fill(1, 10000)
    sql("SET akin.recall = 0.5")
    eventually(lambda: rows_scored(sql) < 5000)
