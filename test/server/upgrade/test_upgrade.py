"""Upgrading in place from the last release, whose programs are in AKIN_RELEASED_BINDIR."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from conftest import BLOCKED, NEAREST, ROOT, code_blocks, eventually

NEW = os.environ["PATH"]
OLD = f"{os.environ['AKIN_RELEASED_BINDIR']}:{NEW}"
OLD_VERSION = "0.1.0"
(NEW_VERSION,) = re.findall("default_version = '(.*)'", (ROOT / "akin.control").read_text())
VERSION = "SELECT extversion FROM pg_extension WHERE extname = 'akin'"
UPDATE = "ALTER EXTENSION akin UPDATE"
Refusal = psycopg.errors.ObjectNotInPrerequisiteState
SEARCHES = [
    NEAREST,
    "SELECT id FROM t WHERE v <=> (SELECT v FROM t WHERE id = 1) < 0.08",
    "SELECT n.id FROM t q, LATERAL (SELECT id FROM t ORDER BY v <-> q.v LIMIT 3) n"
    " WHERE q.id <= 40",
]


def restart(cluster, path):
    """Starts the cluster again with the programs and the Akin on this PATH, and connects."""
    cluster.control("stop")
    cluster.environment["PATH"] = path
    cluster.control("start")
    return cluster.connect()


def uses_index(sql):
    """Holds each search against the plain plan, and tells whether they used the index."""
    sql("BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL enable_sort = off")
    try:
        found = [sorted(sql(query)) for query in SEARCHES]
        (used,) = {"Index: t_v" in sql.plan(query) for query in SEARCHES}
        sql("SET LOCAL akin.enable_search = off; SET LOCAL enable_sort = on")
        assert found == [sorted(sql(query)) for query in SEARCHES]
    finally:
        sql("ROLLBACK")
    return used


def assert_refuses(sql):
    """The old Akin plans with any index, and must then fail rather than answer from it."""
    sql("SET enable_sort = off")
    for query in SEARCHES:
        with pytest.raises(Refusal, match="has format version"):
            sql(query)


def add_nearest_row(sql):
    sql("INSERT INTO t SELECT 0, v * 1.001 FROM t WHERE id = 1")


def files(sql):
    """The file of each akin index that has one."""
    return dict(
        sql.connection.execute(
            "SELECT relname, relfilenode FROM pg_class c JOIN pg_am a ON a.oid = relam"
            " WHERE amname = 'akin' AND relkind = 'i'"
        )
    )


def test_everything_works_before_the_update(start):
    settings = "autovacuum=on", "autovacuum_naptime=1", "min_parallel_index_scan_size=0"
    cluster = start(*settings, PATH=OLD)
    sql = cluster.connect()
    sql("ALTER TABLE t SET (autovacuum_enabled = off)")
    sql.fill(10001, 10100)
    assert uses_index(sql)

    sql = restart(cluster, NEW)
    assert sql.one(VERSION) == OLD_VERSION
    assert not uses_index(sql)
    # The validator loads each symbol that the old catalog names.
    loaded = sql("SELECT fmgr_c_validator(oid) FROM pg_proc WHERE probin = '$libdir/akin'")
    assert len(loaded) > 100
    assert sql.device("state") == "ready"
    assert sql.one("SELECT cardinality(kmeans(v, 3)) FROM t") == 3
    for function in ("akin_check", "akin_prewarm"):
        with pytest.raises(Refusal, match="another version(?s:.*)ALTER EXTENSION akin UPDATE"):
            sql(f"SELECT {function}('t_v')")

    add_nearest_row(sql)
    for statement in [
        "INSERT INTO t SELECT -id, v * 3 FROM t WHERE id > 0",
        "INSERT INTO t SELECT id, v * 2 FROM t WHERE id % 9 = 5"
        " ON CONFLICT (id) DO UPDATE SET v = excluded.v",
        "DELETE FROM t WHERE id < -5000",
        "VACUUM (FREEZE, PARALLEL 1) t",
        "UPDATE t SET v = v * 1.5 WHERE id % 4 = 3",
        "VACUUM (PARALLEL 0) t",
        "ANALYZE t",
        "DELETE FROM t WHERE id < 0",
    ]:
        sql(statement)
    sql("SELECT pg_stat_force_next_flush(); ALTER TABLE t RESET (autovacuum_enabled)")
    done = "SELECT autovacuum_count * autoanalyze_count FROM pg_stat_user_tables"
    eventually(lambda: sql.one(done))
    assert not uses_index(sql)
    assert sql(NEAREST)[:2] == [1, 0]

    sql(UPDATE)
    assert sql.one(VERSION) == NEW_VERSION
    assert uses_index(sql)
    sql.verify()
    assert re.findall("ERROR.*", cluster.log()) == 2 * [
        'ERROR:  index "t_v" was built by another version of Akin'
    ]


def test_the_old_akin_trusts_an_index_until_it_lacks_a_change(start):
    changes = {
        "inserted": ["INSERT INTO {} VALUES (0, array_fill(1, '{{64}}'))"],
        "updated": ["UPDATE {} SET v = v * 2 WHERE id = 5"],
        "vacuumed": ["DELETE FROM {} WHERE id > 500", "VACUUM {}"],
        "untouched": ["VACUUM (FREEZE, ANALYZE) {}"],
        "deleted": ["DELETE FROM {} WHERE id > 500", "ANALYZE {}"],
    }
    cluster = start("enable_sort=off", "wal_consistency_checking=generic", PATH=OLD)
    sql = cluster.connect()
    for table in changes:
        sql(f"CREATE TABLE {table} AS TABLE t; CREATE INDEX {table}_v ON {table} USING akin (v)")

    sql = restart(cluster, NEW)
    for table, statements in changes.items():
        for statement in statements:
            sql(statement.format(table))
    # After this crash the marks are only in WAL, which the old Akin's server replays.
    cluster.control("stop", "-m", "immediate")
    cluster.environment["PATH"] = OLD
    cluster.control("start")
    sql = cluster.connect()
    for table in changes:
        query = NEAREST.replace("FROM t", f"FROM {table}")
        if table not in ("untouched", "deleted"):
            with pytest.raises(Refusal, match="has format version"):
                sql(query)
            sql(f"REINDEX INDEX {table}_v")
        sql.check(query)
        assert sql.one(f"SELECT akin_check('{table}_v') - count(*) FROM {table}") == 0


@pytest.mark.parametrize("first", ["standby", "primary"])
def test_primary_and_standby_upgrade_in_either_order(start, first):
    primary = start("wal_retrieve_retry_interval=50ms", PATH=OLD)
    replica = start("wal_retrieve_retry_interval=50ms", primary=primary, PATH=OLD)
    sql, standby = primary.connect(), replica.connect()
    assert uses_index(standby)
    if first == "standby":
        standby = restart(replica, NEW)
        add_nearest_row(sql)
        sql("DELETE FROM t WHERE id > 8000")
        sql("VACUUM t")
        replica.catch_up_with(primary)
        assert uses_index(sql)
        assert not uses_index(standby)
        sql = restart(primary, NEW)
    else:
        sql = restart(primary, NEW)
        replica.catch_up_with(primary)
        assert uses_index(standby)
        add_nearest_row(sql)
        replica.catch_up_with(primary)
        assert_refuses(standby)
        sql("REINDEX INDEX t_v")
        replica.catch_up_with(primary)
        assert_refuses(standby)
        standby = restart(replica, NEW)

    sql.fill(10001, 10100)
    replica.catch_up_with(primary)
    assert uses_index(standby) == (first == "primary")
    sql(UPDATE)
    replica.catch_up_with(primary)
    for session in (sql, standby):
        assert uses_index(session)
        assert session(NEAREST)[:2] == [1, 0]
        session.verify()


@pytest.mark.parametrize("rebuild", [UPDATE, "REINDEX INDEX t_v", "REINDEX TABLE CONCURRENTLY t"])
def test_plans_read_no_page_and_notice_a_rebuild(start, rebuild):
    cluster = start("enable_sort=off", PATH=OLD)
    sql = restart(cluster, NEW)
    sql(f"PREPARE nearest AS {NEAREST}")

    def pages_read_by_planning():
        sql("BEGIN")
        fetched = "SELECT pg_stat_get_xact_blocks_fetched('t_v'::regclass)"
        before = sql.one(fetched)
        sql(f"EXPLAIN {NEAREST}")
        pages = sql.one(fetched) - before
        sql("COMMIT")
        return pages

    assert "Index: " not in sql.plan("EXECUTE nearest")
    assert pages_read_by_planning() == 0
    cluster.connect()(rebuild)
    assert "Index: t_v" in sql.plan("EXECUTE nearest")
    assert pages_read_by_planning() == 0


ODD_NAME = 'odd "name"; --\n%s'
MANY_KINDS = """
    CREATE EXTENSION akin; CREATE ROLE someone; CREATE SCHEMA "odd schema" AUTHORIZATION someone;
    CREATE TABLE d AS SELECT id, ARRAY[id, id % 7, id % 11]::vec(3) AS v,
      translate(md5(id::text), '0123456789', 'GHIKLMNPQR')::aa_seq AS s
    FROM generate_series(1, 500) id;
    CREATE INDEX plain ON d USING akin (v);
    CREATE INDEX early ON d USING akin (v);
    CREATE INDEX sequences ON d USING akin (s);
    CREATE INDEX partial ON d USING akin (v) WHERE id % 2 = 0;
    CREATE INDEX btree ON d (id);

    CREATE TABLE parted (LIKE d) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (200);
    CREATE TABLE rest PARTITION OF parted DEFAULT PARTITION BY HASH (id);
    CREATE TABLE high PARTITION OF rest FOR VALUES WITH (MODULUS 1, REMAINDER 0);
    CREATE INDEX parted_v ON parted USING akin (v);
    INSERT INTO parted TABLE d;

    CREATE UNLOGGED TABLE unlogged AS TABLE d; CREATE INDEX unlogged_v ON unlogged USING akin (v);
    CREATE MATERIALIZED VIEW filled AS TABLE d; CREATE INDEX filled_v ON filled USING akin (v);
    CREATE MATERIALIZED VIEW unfilled AS TABLE d WITH NO DATA;
    CREATE INDEX unfilled_v ON unfilled USING akin (v);

    -- The expression runs as its table's owner.
    CREATE FUNCTION factor() RETURNS float8 IMMUTABLE RETURN 2;
    CREATE FUNCTION scale(id int) RETURNS float8 IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
      ASSERT current_user = 'someone';
      RETURN public.factor();
    END $$;
    CREATE TABLE "odd schema"."odd table" AS TABLE d;
    ALTER TABLE "odd schema"."odd table" OWNER TO someone;
    CREATE INDEX "odd ""name""; --
%s" ON "odd schema"."odd table" USING akin ((v * scale(id)));

    CREATE TABLE texts AS SELECT unnest('{"[1,2]",bad}'::text[]) AS x;
    CREATE SCHEMA elsewhere; ALTER EXTENSION akin SET SCHEMA elsewhere"""


def test_the_update_rebuilds_just_the_outdated_indexes(start):
    cluster = start(bare=True, PATH=OLD)
    sql = cluster.connect()
    # Before PostgreSQL 17, an index's expression may rely on the default search_path.
    lenient = sql.connection.info.server_version < 170000
    sql(MANY_KINDS.replace("public.factor", "factor") if lenient else MANY_KINDS)
    with pytest.raises(psycopg.DataError):
        sql("CREATE INDEX CONCURRENTLY invalid ON texts USING akin ((x::elsewhere.vec))")

    sql = restart(cluster, NEW)
    other = cluster.connect()
    other("CREATE TEMPORARY TABLE t AS TABLE d; CREATE INDEX theirs ON t USING akin (v)")
    sql("CREATE TEMPORARY TABLE t AS TABLE d; CREATE INDEX ours ON t USING akin (v)")
    sql("REINDEX INDEX CONCURRENTLY early")
    sql("CREATE INDEX fresh ON d USING akin (v); INSERT INTO parted TABLE d")
    before = files(sql)
    btree = sql("SELECT pg_relation_filenode('btree')")

    sql(f"BEGIN; {UPDATE}; ROLLBACK")
    assert files(sql) == before
    sql(UPDATE)
    after = files(sql)
    assert after.keys() == before.keys()
    kept = {name for name in after if after[name] == before[name]}
    assert kept == {"early", "fresh", "invalid", "theirs", "ours"}
    assert {ODD_NAME, "low_v_idx", "high_v_idx", "unlogged_v", "unfilled_v"} < after.keys()
    assert sql("SELECT pg_relation_filenode('btree')") == btree
    assert sql("SELECT indexrelid::regclass::text FROM pg_index WHERE NOT indisvalid") == [
        "invalid"
    ]
    members = "SELECT objid::regclass::text FROM pg_depend WHERE deptype = 'e'"
    assert not after.keys() & set(sql(members + " AND classid = 'pg_class'::regclass"))

    odd = '"odd schema"."' + ODD_NAME.replace('"', '""') + '"'
    rows = {"plain": 500, "sequences": 500, "partial": 250, "parted_v": 1000, "filled_v": 500}
    for index, count in (rows | {"unlogged_v": 500, odd: 500}).items():
        assert sql.one(f"SELECT elsewhere.akin_check('{index}')") == count
    sql("REFRESH MATERIALIZED VIEW unfilled")
    assert sql.one("SELECT elsewhere.akin_check('unfilled_v')") == 500
    # A crash resets an unlogged index to its initial fork, which must have been rebuilt too.
    cluster.control("restart", "-m", "immediate")
    assert cluster.connect().one("SELECT elsewhere.akin_check('unlogged_v')") == 0


def test_the_manuals_concurrent_rebuild_leaves_the_update_nothing_to_do(start):
    (recipe,) = (block for block in code_blocks("operations.md", "sql") if "REINDEX" in block)
    cluster = start(bare=True, PATH=OLD)
    cluster.connect()(MANY_KINDS)
    sql = restart(cluster, NEW)
    old = files(sql)
    cluster.psql(recipe)
    rebuilt = files(sql)
    assert all(rebuilt[name] != old[name] for name in old)
    sql(UPDATE)
    assert files(sql) == rebuilt


def test_the_update_waits_only_for_the_tables_that_it_rebuilds(start):
    cluster = start(PATH=OLD)
    cluster.connect()("CREATE TABLE u AS TABLE t; CREATE INDEX u_v ON u USING akin (v)")
    sql = restart(cluster, NEW)
    writer, rebuilder, observer = (cluster.connect() for _ in range(3))
    sql("REINDEX INDEX CONCURRENTLY u_v")
    writer("BEGIN; DELETE FROM u WHERE id = 1")
    rebuilder("BEGIN; DELETE FROM t WHERE id = 2")
    with ThreadPoolExecutor() as pool:
        update = pool.submit(sql, UPDATE)
        try:
            eventually(lambda: observer.one(BLOCKED))
            rebuilder("REINDEX INDEX t_v")
            rebuilt = files(rebuilder)
            rebuilder("COMMIT")
            update.result(timeout=60)
        finally:
            writer("COMMIT")
    assert files(sql) == rebuilt
    sql.verify()


STORED = """
    CREATE TABLE stored (id int, v vec, vs vec[], n nt_seq, a aa_seq, alignment seq_alignment);
    ALTER TABLE stored ALTER v SET STORAGE extended;
    INSERT INTO stored
    SELECT id, v, ARRAY[v, NULL, v * -1], n, a, sw_align(left(a::text, 60)::aa_seq, a)
    FROM unnest('{1, 2, 3, 4, 5, 7, 8, 9, 31, 32, 33, 127, 600, 4000, 16000}'::int[]) id, LATERAL (
      SELECT array_agg((sin(id * i) * 10 ^ (i % 70 - 38))::real ORDER BY i)::vec,
             string_agg(substr('ACGTACGTNRYacgtu', 1 + x % 16, 1), '')::nt_seq,
             string_agg(substr('ARNDCQEGHILKMFPSTWYVBZX*arndcqeg', 1 + x, 1), '')::aa_seq
      FROM generate_series(1, id) i, LATERAL (SELECT hashint4(id * i) & 31) chance (x)
    ) made (v, n, a);
    INSERT INTO stored
    SELECT 0, array_fill(1, '{16000}'), '{}', n, repeat('MKV', 50000)::aa_seq, sw_align(n, 'TTACGA')
    FROM CAST(repeat('ACGT', 50000) AS nt_seq) n;
    INSERT INTO stored VALUES (-1);
    CREATE INDEX ON stored USING hash (v); CREATE INDEX ON stored USING hash (n);
    CREATE INDEX ON stored (a) WHERE id BETWEEN 1 AND 600"""


def test_stored_values_read_back_whole(start):
    def contents(sql):
        copies = []
        for format_ in ("text", "binary"):
            query = f"COPY (TABLE stored ORDER BY id) TO STDOUT (FORMAT {format_})"
            with sql.connection.cursor().copy(query) as copy:
                copies.append(b"".join(copy))
        # Hashes and order are stored too, in PostgreSQL's own indexes.
        sql("SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off")
        for column in "vna":
            join = f"stored x JOIN stored y USING ({column}) WHERE y.id BETWEEN 1 AND 600"
            assert sql.one(f"SELECT count(*) FROM {join}") == 13
        return copies

    cluster = start(bare=True, PATH=OLD)
    sql = cluster.connect()
    sql(f"CREATE EXTENSION akin; {STORED}")
    expected = contents(sql)
    assert sql.one("SELECT count((alignment).score) FROM stored") == 16
    sql = restart(cluster, NEW)
    assert contents(sql) == expected
    sql(UPDATE)
    assert contents(sql) == expected


def test_calls_still_match_the_indexes_that_were_made_with_them(start):
    significant = "evalue(score, length, 9055569, 'aa') < 0.001"
    cluster = start(bare=True, PATH=OLD)
    cluster.connect()(
        "CREATE EXTENSION akin; CREATE TABLE best (id int, score int, length int);"
        f" CREATE UNIQUE INDEX ON best (id) WHERE {significant}"
    )
    sql = restart(cluster, NEW)
    insert = f"INSERT INTO best VALUES (1, 200, 300) ON CONFLICT (id) WHERE {significant}"
    for statement in (f"{insert} DO NOTHING", UPDATE, f"{insert} DO NOTHING"):
        sql(statement)
    assert sql("SELECT id FROM best") == [1]


def test_an_updated_catalog_equals_a_fresh_one(start):
    def catalog(database):
        """In this mode, pg_dump writes out each member of an extension."""
        options = {"stdout": subprocess.PIPE, "text": True}
        dump = cluster.client("pg_dump", "-s", "--binary-upgrade", database, **options).stdout
        by_chance = r"binary_upgrade_set_next|relfrozenxid|^\\(un)?restrict"
        return sorted(
            "\n".join(line for line in entry.splitlines() if not re.search(by_chance, line)).strip()
            for entry in dump.split("\n--\n-- ")
        )

    cluster = start(bare=True, PATH=OLD)
    sql = cluster.connect()
    for database in ("updated", "moved", "fresh", "fresh_elsewhere"):
        sql(f"CREATE DATABASE {database}")
        cluster.connect(dbname=database)("CREATE SCHEMA elsewhere")
    cluster.connect(dbname="updated")("CREATE EXTENSION akin")
    cluster.connect(dbname="moved")(
        "CREATE EXTENSION akin; ALTER EXTENSION akin SET SCHEMA elsewhere"
    )

    restart(cluster, NEW)
    cluster.connect(dbname="fresh")("CREATE EXTENSION akin")
    cluster.connect(dbname="fresh_elsewhere")("CREATE EXTENSION akin SCHEMA elsewhere")
    assert catalog("updated") != catalog("fresh")
    for database, fresh in (("updated", "fresh"), ("moved", "fresh_elsewhere")):
        cluster.connect(dbname=database)(UPDATE)
        assert catalog(database) == catalog(fresh)
    entries = "\n".join(catalog("updated"))
    assert "CREATE FUNCTION public.akin_check" in entries
    assert "rebuild" not in entries
