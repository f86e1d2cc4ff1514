"""Moving data: dumps, logical replication, binary COPY and pg_upgrade."""

import os
import shutil
import subprocess
from pathlib import Path

import psycopg
import pytest
from conftest import code_blocks, eventually

# Extensions, in the order of their creation, each with its schema.
LAYOUTS = {
    "alone": {"akin": "public"},
    "elsewhere": {"akin": "elsewhere"},
    "after pgvector": {"vector": "public", "akin": "public"},
    "before pgvector": {"akin": "elsewhere", "vector": "public"},
}
TABLE = """
    CREATE TABLE d (id int PRIMARY KEY, v vec(16), w {theirs}(16), n nt_seq, a aa_seq);
    CREATE INDEX d_v ON d USING akin (v); CREATE INDEX d_w ON d USING akin (w);
    CREATE INDEX d_n ON d USING akin (n); CREATE INDEX d_a ON d USING akin (a) WHERE id > 0;
    CREATE INDEX ON d (v); CREATE INDEX ON d USING hash (a);
    CREATE VIEW clusters AS SELECT kmeans(v, 3)::text FROM d"""
ROWS = """
    INSERT INTO d SELECT id, x, x, translate(md5(id::text), '0123456789ef', 'ACGTNacgtRYu'),
      nullif(translate(left(md5(id::text), id % 33), '0123456789', 'GHIKLMNPQ*'), '')
    FROM generate_series({}, {}) id, LATERAL (SELECT ARRAY(
      SELECT (sin(id * i) * 10 ^ (id % 9 - 4))::real FROM generate_series(1, 16) i)) made (x)"""
SEARCHES = [
    f"SELECT id FROM d WHERE id > 0 ORDER BY {c} {op} (SELECT {c} FROM d WHERE id = 32), id LIMIT 9"
    for c, op in (("v", "<->"), ("w", "<=>"), ("n", "<#>"), ("a", "<#>"))
]
CONTENTS = "SELECT md5(string_agg(d::text, '' ORDER BY id)) FROM d"


def session(cluster, dbname="postgres"):
    sql = cluster.connect(dbname=dbname)
    sql("SET search_path = public, elsewhere; SET enable_seqscan = off")
    return sql


def create(sql, layout, rows=8000):
    sql("CREATE SCHEMA elsewhere")
    for extension, schema in LAYOUTS[layout].items():
        if not sql(f"SELECT 1 FROM pg_available_extensions WHERE name = '{extension}'"):
            pytest.skip(f"{extension} is not installed")
        sql(f"CREATE EXTENSION {extension} SCHEMA {schema}")
    sql(TABLE.format(theirs="vector" if "vector" in LAYOUTS[layout] else "vec"))
    sql(ROWS.format(1, rows))
    sql("VACUUM ANALYZE d")


def state(sql):
    for query in SEARCHES:
        sql.check(query)
    checks = [f"SELECT akin_check('d_{column}')" for column in "vwna"]
    return [sql(query) for query in (CONTENTS, "TABLE clusters", *SEARCHES, *checks)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_dumps_restore(start, tmp_path, layout):
    cluster = start(bare=True)
    sql = session(cluster)
    create(sql, layout)
    for name in ("plain", "parallel"):
        sql(f"CREATE DATABASE {name}")
    cluster.client("pg_dump", "-f", tmp_path / "plain.sql")
    cluster.client("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", tmp_path / "plain.sql", "plain")
    cluster.client("pg_dump", "-Fd", "-j2", "-f", tmp_path / "dump")
    cluster.client("pg_restore", "-e", "-j2", "-d", "parallel", tmp_path / "dump")
    assert state(session(cluster, "plain")) == state(session(cluster, "parallel")) == state(sql)


@pytest.mark.parametrize("layout", ["alone", "elsewhere"])
def test_the_manuals_trigger_survives_a_restore(start, tmp_path, layout):
    cluster = start(bare=True)
    sql = session(cluster)
    create(sql, layout, rows=0)
    (trigger,) = (block for block in code_blocks("operations.md", "sql") if "TRIGGER" in block)
    sql("""
        CREATE TABLE items (embedding vec, sequence nt_seq, changes int DEFAULT 0);
        INSERT INTO items VALUES ('[1,2]', 'ACGT');
        CREATE FUNCTION note_change() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN new.changes := old.changes + 1; RETURN new; END'""")
    sql(trigger)
    sql("CREATE DATABASE restored")
    cluster.client("pg_dump", "-Fc", "-f", tmp_path / "dump")
    cluster.client("pg_restore", "-e", "-d", "restored", tmp_path / "dump")
    restored = session(cluster, "restored")
    for change, changes in [
        ("embedding = '[1,2]', sequence = 'acgt'", 0),
        ("embedding = '[1,3]'", 1),
        ("sequence = 'ACGA'", 2),
        ("embedding = NULL", 3),
        ("sequence = NULL", 4),
    ]:
        assert restored.one(f"UPDATE items SET {change} RETURNING changes") == changes


@pytest.mark.parametrize(("layout", "binary"), [("elsewhere", "false"), ("after pgvector", "true")])
def test_logical_replication_keeps_the_subscribers_indexes(start, layout, binary):
    publisher = start("wal_level=logical", bare=True)
    source, target = session(publisher), session(start(bare=True))
    create(source, layout)
    create(target, layout, rows=0)
    source("ALTER TABLE d REPLICA IDENTITY FULL; CREATE PUBLICATION everything FOR TABLE d")
    target(
        f"CREATE SUBSCRIPTION copy CONNECTION 'host={publisher.folder} user=postgres'"
        f" PUBLICATION everything WITH (binary = {binary})"
    )
    eventually(lambda: target.one("SELECT count(*) FROM d"))
    source(ROWS.format(8001, 9000))
    source("UPDATE d SET v = v * 2 WHERE id % 90 = 0; DELETE FROM d WHERE id % 70 = 0")
    eventually(lambda: target(CONTENTS) == source(CONTENTS))
    assert state(target) == state(source)


def test_binary_copy_round_trips_and_refuses_bad_values(start):
    sql = session(start(bare=True))
    create(sql, "alone")
    cursor = sql.connection.cursor()

    def load(data):
        with cursor.copy("COPY d FROM STDIN BINARY") as copy:
            copy.write(data)

    with cursor.copy("COPY d TO STDOUT BINARY") as copy:
        good = b"".join(copy)
    expected = state(sql)
    sql("TRUNCATE d")
    for at, damage, sqlstate in [
        (33, b"\x01", "22P03"),
        (35, b"\x01", "22P03"),
        (37, b"\x7f\xc0", "22000"),
    ]:
        with pytest.raises(psycopg.DataError) as error:
            load(good[:at] + damage + good[at + len(damage) :])
        assert error.value.sqlstate == sqlstate
    load(good)
    assert state(sql) == expected


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pg_upgrade_keeps_the_indexes(start, layout):
    """AKIN_OLD_BINDIR has an older PostgreSQL with Akin. Without it, the version stays the same."""
    new_bindir = Path(shutil.which("pg_upgrade")).parent
    old_bindir = os.environ.get("AKIN_OLD_BINDIR", new_bindir)
    old = start(bare=True, PATH=f"{old_bindir}:{os.environ['PATH']}")
    sql = session(old)
    create(sql, layout)
    sql(ROWS.format(8001, 8100))
    expected = state(sql)
    # PostgreSQL 15.20 gives every column an option, which 18.6, an earlier release, refuses.
    sql("UPDATE pg_attribute SET attoptions = NULL WHERE attoptions::text ~ 'pg_attver'")
    checksums = "--enable" if sql.one("SHOW data_checksums") == "on" else "--disable"
    old.control("stop")

    new = start(bare=True)
    differ = new.connect().one("SHOW data_checksums") != (
        "on" if checksums == "--enable" else "off"
    )
    new.control("stop")
    if differ:
        new.script("as-owner", "pg_checksums", "-N", checksums, new.data)
    folders = ["-b", old_bindir, "-B", new_bindir, "-d", old.data, "-D", new.data]
    try:
        new.script("as-owner", "env", "-C", new.folder, "pg_upgrade", "-NU", "postgres", *folders)
    except subprocess.CalledProcessError:
        pytest.fail("".join(path.read_text() for path in new.data.glob("pg_upgrade*/*/log/*.log")))
    new.control("start")
    sql = session(new)
    assert state(sql) == expected
    sql("DELETE FROM d WHERE id % 2 = 1")
    sql("VACUUM d")
    assert sql.one("SELECT akin_check('d_v')") == 4050
