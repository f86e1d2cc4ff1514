"""Standbys, and tables that are sharded with postgres_fdw."""

import re

import psycopg
import pytest
from conftest import EVERYTHING, NEAREST, SOAK, code_blocks, eventually, meanwhile


@pytest.mark.parametrize("feedback", ["on", "off"])
def test_a_standby_answers_rightly_while_the_primary_rewrites(start, feedback):
    primary = start(f"hot_standby_feedback={feedback}", "max_standby_streaming_delay=50ms")
    sql = primary.connect()
    sql.check()
    replica = start(f"hot_standby_feedback={feedback}", primary=primary)
    answers = []

    def read():
        try:
            session = replica.connect()
            answers.append(session.check(EVERYTHING + "LIMIT 500"))
            session("SELECT akin_check('t_v')")
        except psycopg.Error as error:
            assert "conflict with recovery" in str(error)

    with meanwhile(read):
        for round_ in range(6 * SOAK):
            sql(f"UPDATE t SET v = v * {1.1 if round_ % 2 else 0.9} WHERE id % 3 = {round_ % 3}")
            sql("VACUUM t")
    sql.fill(10001, 13000)
    standby = replica.connect()
    eventually(lambda: standby.one("SELECT max(id) FROM t") == 13000)
    assert answers
    assert "Fallback" not in standby.offloaded()
    standby.verify()
    assert standby.device("engine_pid") != sql.device("engine_pid")

    replica.control("promote")
    standby("DELETE FROM t WHERE id % 2 = 0")
    standby("VACUUM t")
    standby.verify()
    assert standby(NEAREST)[0] == 1


def test_vacuum_leaves_a_standbys_readers_alone(start):
    settings = (
        "hot_standby_feedback=on",
        "max_standby_streaming_delay=0",
        "wal_receiver_status_interval=1",
    )
    primary = start(*settings)
    sql = primary.connect()
    sql("ALTER TABLE t SET (vacuum_truncate = off); DELETE FROM t WHERE id > 1000")
    replica = start(*settings, primary=primary)
    replica.catch_up_with(primary)
    # Between its statements, the reader has the index locked but holds no snapshot.
    reader = replica.connect()
    reader("BEGIN; SET LOCAL enable_sort = off")
    assert "Index: t_v" in reader.plan()
    feedback = "SELECT age(backend_xmin) < 2 FROM pg_stat_replication"
    eventually(lambda: sql.one(feedback))
    sql("VACUUM t")
    replica.catch_up_with(primary)
    assert reader(NEAREST) == sql(NEAREST)
    assert "Rows Scored: 1000\n" in reader.plan() + "\n", "the dead rows were not purged"


def test_a_promoted_standby_has_every_page_that_the_index_lists(start):
    """A crash leaves pages of zeros at the end of a file, which never reach the standby."""
    primary = start()
    replica = start(primary=primary)
    path = primary.data / primary.connect().one("SELECT pg_relation_filepath('t_v')")
    primary.control("stop")
    with path.open("ab") as file:
        file.write(bytes(200 * 8192))
    primary.control("start")
    primary.connect().fill(10001, 11500)
    replica.catch_up_with(primary)
    replica.control("promote")
    sql = replica.connect()
    sql.fill(20001, 30000)
    sql.verify()


def test_the_sharding_recipe_is_exact_and_moves_few_rows(start):
    on_shard, on_front, nearest, homologs, step = code_blocks("sharding.md", "sql")
    front = start()
    sql = front.connect()
    sql("CREATE TABLE whole AS SELECT id, subvector(v, 1, 3)::vec(3) AS v, translate(md5(id::text),"
        " '0123456789b', 'GHIKLMNPQRS')::aa_seq AS s FROM t")  # fmt: skip
    shards = []
    for number in range(3):
        cluster = start(bare=True)
        shards.append(cluster.connect())
        shards[-1](on_shard)
        on_front = on_front.replace(f"shard{number}.example", str(cluster.folder))
    front.psql(on_front.replace("'app'", "'postgres'"))
    sql("INSERT INTO items TABLE whole")
    for shard in shards:
        shard("ANALYZE items; SELECT pg_stat_force_next_flush()")

    for query in (nearest, homologs):
        values = query.replace("SELECT id, ", "SELECT ")
        assert sql(values) == sql(values.replace("items", "whole"))
    sql("SELECT postgres_fdw_disconnect_all()")  # which makes the shards report
    reads = "SELECT idx_tup_read FROM pg_stat_user_indexes WHERE indexrelname ~ '_[vs]_idx'"
    for shard in shards:
        assert max(eventually(lambda shard=shard: all(counts := shard(reads)) and counts)) < 60

    plan = "\n".join(sql(f"EXPLAIN (VERBOSE) {step}"))
    assert len(re.findall("Remote SQL: SELECT public.kmeans_partial", plan)) == 3
    start_at = '\'{"max_iterations": 1, "init": [[0,0,0], [1,1,1]]}\''
    local = f"SELECT unnest(kmeans(v, 2, {start_at})) FROM whole"
    sharded = f"SELECT unnest(centroids) FROM ({step.rstrip().rstrip(';')}) step (centroids)"
    assert sql(sharded) == sql(local)
