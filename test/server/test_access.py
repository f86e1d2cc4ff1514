"""What an ordinary user can and cannot do."""

import re

import numpy
import psycopg
import pytest
from conftest import EVERYTHING, NEAREST, memory_kb, unsanitized

ORIGIN = "(SELECT v FROM t WHERE id = 2)"
SHAPES = [
    f"SELECT id FROM t ORDER BY v <-> {ORIGIN} LIMIT 20",
    f"SELECT id FROM t WHERE v <-> {ORIGIN} < 2.8",
    f"SELECT id FROM t WHERE spy(id) ORDER BY v <=> {ORIGIN} LIMIT 20",
    f"SELECT id FROM t ORDER BY (v * spy(id)::int) <-> {ORIGIN} LIMIT 20",
    "SELECT n.id FROM t q, LATERAL (SELECT id FROM t WHERE spy(id) ORDER BY v <-> q.v LIMIT 3) n"
    " WHERE q.id < 80",
    "SELECT n.id FROM t q, LATERAL (SELECT id FROM t ORDER BY (v * spy(id)::int) <-> q.v LIMIT 3) n"
    " WHERE q.id < 80",
    "SELECT b.id FROM t a JOIN t b ON a.v <-> b.v < 2.5 WHERE a.id < 80",
    "SELECT id FROM t ORDER BY s <#> 'ACDEFGHIKL', id LIMIT 20",
    "SELECT id FROM t WHERE sw_score(s, 'ACDEFGHIKL') > 24",
    "SELECT id FROM t WHERE sw_score(s, substring(s, spy(id)::int + 9)) > 125",
]
SPY = """CREATE FUNCTION spy(id int) RETURNS bool IMMUTABLE COST 0.001 LANGUAGE plpgsql AS
         'BEGIN ASSERT id % 2 = 0, id; RETURN true; END'"""
CALLS = """
    SELECT {0}.kmeans(v, 2)::pg_catalog.text FROM public.t UNION ALL
    SELECT {0}.avg(v)::pg_catalog.text FROM public.t UNION ALL
    SELECT {0}.kmeans_combine(p)::pg_catalog.text FROM (
      SELECT {0}.kmeans_partial(v, ARRAY(SELECT v FROM public.t LIMIT 2)) p FROM public.t
    ) partials UNION ALL
    (SELECT {0}.dbscan(v, 3, 3) OVER ()::pg_catalog.text FROM public.t LIMIT 9) UNION ALL
    SELECT {0}.distance_matrix(ARRAY(SELECT v FROM public.t LIMIT 2))::pg_catalog.text UNION ALL
    SELECT {0}.sw_align('MKW'::{0}.aa_seq, 'MKWV')::pg_catalog.text UNION ALL
    SELECT r::pg_catalog.text FROM {0}.parse_fasta(E'>a\\nMK'::pg_catalog.text) r UNION ALL
    SELECT {0}.akin_check('public.t_v')::pg_catalog.text UNION ALL
    (SELECT id::pg_catalog.text FROM public.t
     ORDER BY v OPERATOR({0}.<->) (SELECT v FROM public.t LIMIT 1) LIMIT 3)"""


def tenant_of(cluster):
    cluster.connect()("CREATE ROLE tenant LOGIN; GRANT CREATE ON SCHEMA public TO tenant")
    return cluster.connect(user="tenant")


@pytest.mark.parametrize("indexed", [True, False])
def test_row_security_holds_in_every_plan(start, indexed):
    cluster = start("akin.device=cpu", "enable_sort=off")
    owner, tenant = cluster.connect(), tenant_of(cluster)
    owner("DELETE FROM t WHERE id > 3000; ALTER TABLE t ALTER v TYPE vec, ADD s aa_seq")
    owner("UPDATE t SET s = translate(md5(id::text), '0123456789', 'GHIKLMNPQR')")
    owner("INSERT INTO t VALUES (9999, '[1,2,3]', 'W')")  # whose dimensions would be an error
    owner("CREATE INDEX ON t USING akin (s)" if indexed else "DROP INDEX t_v")
    owner("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY even ON t USING (id % 2 <> 1)")
    owner("CREATE TABLE seen AS SELECT * FROM t WHERE id % 2 = 0; GRANT SELECT ON t TO tenant")
    owner("ANALYZE")
    tenant(SPY)
    owner("SET akin.enable_search = off")
    for query in SHAPES:
        expected = owner(query.replace(" t ", " seen "))
        assert expected and sorted(tenant(query)) == sorted(expected), query
        plan = tenant.plan(query).partition("AkinSearch")[2].partition(" ->")[0]
        assert plan and "Rows Scored" not in plan and "Rows Removed" not in plan, query


FETCHED = "SELECT pg_stat_get_xact_tuples_fetched('t_v'::regclass)"
COUNTERS = """
    SELECT ARRAY[pg_stat_get_xact_tuples_returned(oid), pg_stat_get_xact_tuples_fetched(oid),
                 pg_stat_get_xact_blocks_fetched(oid)]
    FROM pg_class WHERE relname IN ('t', 't_v') ORDER BY relname"""


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize(
    "probe",
    [
        "SELECT FROM t WHERE v <-> '[0,0,0]' < {}",
        "SELECT FROM t WHERE v <-> '[0,0,0]' < {} ORDER BY v <-> '[0,0,0]' LIMIT 5",
        "SELECT FROM origins o JOIN t ON t.v <-> o.v < {}",
    ],
)
def test_counters_do_not_tell_whether_a_threshold_reaches_a_hidden_row(start, indexed, probe):
    cluster = start("akin.device=cpu", "enable_sort=off", bare=True)
    owner, tenant = cluster.connect(), tenant_of(cluster)
    owner(
        """CREATE EXTENSION akin;
        CREATE TABLE t AS SELECT 'tenant' AS owner, ARRAY[9, 9, random()]::vec(3) AS v
          FROM generate_series(1, 2000) UNION ALL SELECT 'other', '[0,0,1]';
        CREATE TABLE origins AS SELECT '[0,0,0]'::vec(3) AS v FROM generate_series(1, 30);
        GRANT SELECT ON t, origins TO tenant;
        ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON t USING (owner = (SELECT current_user))"""
    )
    owner("CREATE INDEX t_v ON t USING akin (v); ANALYZE" if indexed else "ANALYZE")

    def counts(radius):
        tenant("BEGIN")
        before = numpy.array(tenant(COUNTERS))
        plan = tenant(f"EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, COSTS OFF) {probe.format(radius)}")
        counted = (numpy.array(tenant(COUNTERS)) - before).tolist()
        tenant("COMMIT")
        assert any("AkinSearch" in line for line in plan)
        return counted, [line for line in plan if not re.search("Filter:|Time:", line)]

    counts(0.5)  # which fills the caches
    assert counts(0.5) == counts(1.5)


def test_a_threshold_under_a_policy_fetches_few_rows(start):
    cluster = start()
    owner, tenant = cluster.connect(), tenant_of(cluster)
    owner("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON t USING (id % 10 = 2)")
    owner("GRANT SELECT ON t TO tenant")
    near = f"SELECT id FROM t WHERE v <-> {ORIGIN} < 2.6"
    expected = owner(near + " AND id % 10 = 2")
    tenant("BEGIN")
    assert sorted(tenant(near)) == sorted(expected)
    assert 0 < tenant.one(FETCHED) < 2 * len(owner(near)) + 100


def test_a_tenant_with_few_rows_does_not_fetch_the_whole_index(start):
    cluster = start("enable_sort=off", "enable_material=off", "akin.device=cpu")
    owner, tenant = cluster.connect(), tenant_of(cluster)
    owner("CREATE TABLE q AS SELECT * FROM t WHERE id <= 20; GRANT SELECT ON t, q TO tenant")
    owner("ALTER TABLE t ENABLE ROW LEVEL SECURITY; ANALYZE")
    owner("CREATE POLICY own ON t USING (id + 0 <= (SELECT 2))")
    distance = f"v <-> '{owner.one(ORIGIN)}'"
    for query in [
        f"SELECT id FROM t WHERE {distance} < 0.5",
        f"SELECT id FROM t WHERE {distance} < 0.5 ORDER BY {distance} LIMIT 5",
        "SELECT t.id FROM q JOIN t ON t.v <-> q.v < 0.5 WHERE q.id > 1",
    ]:
        tenant("BEGIN")
        before = tenant.one(FETCHED)
        assert tenant(query) == [2]
        assert 0 < tenant.one(FETCHED) - before < 1000
        tenant("COMMIT")


def test_counters_do_not_tell_whether_a_hidden_row_passes_a_filter(start):
    cluster = start("enable_sort=off")
    owner, tenant = cluster.connect(), tenant_of(cluster)
    owner("GRANT SELECT ON t TO tenant; ALTER TABLE t ENABLE ROW LEVEL SECURITY, ADD secret int")
    owner("UPDATE t SET secret = 7 WHERE id = 5")
    owner("CREATE POLICY admin ON t USING (current_setting('application_name') = 'admin')")
    origin = owner.one(ORIGIN)
    tenant("BEGIN")
    counts = [0]
    for guess in (6, 7):
        assert (
            tenant(f"SELECT id FROM t WHERE secret = {guess} ORDER BY v <-> '{origin}' LIMIT 1")
            == []
        )
        counts.append(tenant.one(FETCHED))
    assert counts[2] == 2 * counts[1] > 0


def test_column_privileges_hold_in_every_plan(start):
    cluster = start()
    owner, tenant = cluster.connect(), tenant_of(cluster)
    origin = owner.one("SELECT v FROM t WHERE id = 1")
    queries = [
        f"SELECT id FROM t ORDER BY v <-> '{origin}' LIMIT 1",
        f"SELECT count(*) FROM t WHERE v <-> '{origin}' < 1",
        "SELECT a.id FROM t a JOIN t b ON a.v <-> b.v < 1 WHERE a.id < 50",
    ]
    owner("GRANT SELECT (id) ON t TO tenant")
    for query in queries:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            tenant(query)
    owner("GRANT SELECT (v) ON t TO tenant")
    for query in queries:
        assert "Index: t_v" in tenant.plan(query)


def test_a_user_cannot_steer_the_engine(start):
    cluster = start()
    tenant = tenant_of(cluster)
    cluster.connect()("GRANT SELECT ON t TO tenant")
    tenant.check()
    for statement, sqlstate in [
        ("SET akin.device = '../akin-cuda'", "22023"),
        ("SET akin.module = 'other'", "42602"),
        ("SET akin.memory_limit = '1TB'", "55P02"),
        ("ALTER SYSTEM SET akin.threads = 1000", "42501"),
        ("SELECT akin_check('t_v')", "42501"),
    ]:
        with pytest.raises(psycopg.Error) as error:
            tenant(statement)
        assert error.value.sqlstate == sqlstate, statement


def test_a_copied_database_does_not_see_the_originals_changes(start):
    cluster = start()
    cluster.connect(dbname="template1")("CREATE DATABASE twin TEMPLATE postgres")
    sessions = cluster.connect(), cluster.connect(dbname="twin")
    for sql in sessions:  # the same OIDs, files and blocks, with other rows
        sql.fill(10001, 19000)
    for sql in sessions:
        sql.verify()


@unsanitized
def test_greedy_queries_leave_the_engine_within_its_limit(start):
    cluster = start("akin.memory_limit=64MB", "enable_sort=off")
    owner, tenant = cluster.connect(), tenant_of(cluster)
    owner("GRANT SELECT ON t TO tenant")
    engine = owner.device("engine_pid")
    before = memory_kb(engine, "VmHWM")
    tenant(EVERYTHING + "LIMIT 2000000000")
    tenant("SELECT count(*) FROM t a JOIN t b ON a.v <-> b.v < 1e9 WHERE a.id < 150")
    tenant(
        "SELECT count(*) FROM t q, LATERAL (SELECT FROM (SELECT v || v || v || v AS v FROM t) wide"
        " ORDER BY v <-> (q.v || q.v || q.v || q.v) LIMIT 5000) n WHERE q.id < 150"
    )
    assert memory_kb(engine, "VmHWM") - before < 64 << 10
    assert "Fallback" not in owner.offloaded(NEAREST)


def test_nothing_depends_on_the_search_path(start):
    sql = start().connect()
    sql("CREATE SCHEMA ours; ALTER EXTENSION akin SET SCHEMA ours; CREATE SCHEMA hostile")
    members = "pg_depend d WHERE d.deptype = 'e' AND d.objid = p.oid"
    assert sql(
        "SELECT DISTINCT lanname::text FROM pg_proc p JOIN pg_language l ON l.oid = prolang"
        f" WHERE pronamespace = 'ours'::regnamespace AND EXISTS (SELECT FROM {members})"
        " AND (prosecdef OR lanname NOT IN ('c', 'internal'))"
    ) == []  # fmt: skip
    expected = sql(CALLS.format("ours"))
    for name in ("vec", "vector", "aa_seq", "seq_alignment", "float8", "text", "jsonb"):
        sql(f"CREATE TYPE hostile.{name} AS (x int)")
    for signature in sql(
        "SELECT format('%I(%s)', proname, oidvectortypes(proargtypes)) FROM pg_proc WHERE"
        " pronamespace = 'ours'::regnamespace AND oidvectortypes(proargtypes) !~ 'internal|cstring'"
    ):
        sql(
            f"CREATE FUNCTION hostile.{signature} RETURNS int"
            " LANGUAGE plpgsql AS 'BEGIN RAISE; END'"
        )
    sql("SET search_path = hostile, pg_catalog, ours")
    assert sql(CALLS.format("ours")) == expected
