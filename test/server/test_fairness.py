"""The longest steps of each kind of work keep neither a cancel nor another search waiting."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from conftest import NEAREST, SANITIZED, eventually, meanwhile, unsanitized

# A second is promised. A step takes a fraction of that, so the tests allow for a busy machine, and
# with SSE4 they take several times as long over each step as current processors would.
PATIENCE = 2
ALIGNMENTS = {
    "batch": "SELECT FROM batched ORDER BY s <#> (SELECT query FROM dna) LIMIT 1",
    "global": "SELECT FROM batched ORDER BY nw_score((SELECT query FROM dna), s) DESC LIMIT 1",
    "unindexed": "SELECT FROM unindexed ORDER BY s <#> (SELECT query FROM dna) LIMIT 1",
    "longest": "SELECT FROM longest ORDER BY sw_score((SELECT query FROM dna), s, match => 100,"
    " mismatch => -100) DESC LIMIT 1",
    "pairs": "SELECT count(*) FROM pairs WHERE sw_score(a, b) > 100",
}
CLUSTERING = {
    "partial": "SELECT kmeans_partial(v, (SELECT distinct_ FROM centroids)) FROM points",
    "ties": "SELECT kmeans_partial(v, (SELECT equal FROM centroids)) FROM points",
    "nearest": "SELECT sum(nearest_centroid(v, (SELECT equal FROM centroids))) FROM points",
    "dbscan": "SELECT dbscan(v, 0.4, 200000) OVER () FROM points",
}


def store_dna(sql):
    bases = "".join(random.Random(0).choices("ACGT", k=64000))
    sql.connection.execute("CREATE TABLE dna AS SELECT %s::nt_seq AS query", (bases,))


def delays(cluster, queries, seconds, searches=(NEAREST,)):
    """For each query, the longer of how late it stopped and how long a search waited meanwhile."""
    sql, other = cluster.connect(), cluster.connect()
    other("SET akin.device = cpu")  # or else its searches would not meet the engine
    other(NEAREST)
    sql(f"SET statement_timeout = {seconds * 1000}")
    waits, worst = [], {}

    def search():
        for query in searches:
            started = time.monotonic()
            other(query)
            waits.append(time.monotonic() - started)
        time.sleep(0.02)

    for name, query in queries.items():
        waits.clear()
        with meanwhile(search):
            started = time.monotonic()
            with pytest.raises(psycopg.errors.QueryCanceled):
                sql(query)
            waits.append(time.monotonic() - started - seconds)
        worst[name] = round(max(waits), 2)
    return worst


@unsanitized
@pytest.mark.parametrize("workers", [8, 0])
def test_the_longest_alignments(start, workers):
    cluster = start(
        f"max_worker_processes={workers}", "max_parallel_workers=0", AKIN_MAX_ISA="sse4"
    )
    sql = cluster.connect()
    store_dna(sql)
    sql("""
        CREATE TABLE batched AS
          SELECT substring(query, 100 * i, 8000) s FROM dna, generate_series(1, 256) i;
        CREATE TABLE unindexed AS TABLE batched;
        CREATE TABLE longest AS SELECT substring(query, i) s FROM dna, generate_series(1, 64) i;
        CREATE TABLE pairs AS SELECT a.s a, b.s b FROM batched a, (TABLE batched LIMIT 8) b;
        CREATE INDEX ON batched USING akin (s); CREATE INDEX ON longest USING akin (s); ANALYZE""")
    short = f"SELECT FROM batched ORDER BY s <#> '{'ACGT' * 5}' LIMIT 1"
    worst = delays(cluster, ALIGNMENTS, 0.5, (NEAREST, short))
    assert max(worst.values()) < PATIENCE, worst


@unsanitized
@pytest.mark.parametrize("workers", [8, 0])
def test_the_most_centroids_and_neighbours(start, workers):
    cluster = start(
        f"max_worker_processes={workers}", "max_parallel_workers=0", AKIN_MAX_ISA="sse4"
    )
    cluster.connect()("""
        CREATE TABLE points AS SELECT ARRAY[random(), random()]::vec v
          FROM generate_series(1, 1000000);
        CREATE TABLE centroids AS SELECT array_agg(v) distinct_, array_agg('[1,1]'::vec) equal
          FROM points""")
    worst = delays(cluster, CLUSTERING, 1.5)
    assert max(worst.values()) < PATIENCE, worst


def test_centroids_that_travel_in_pieces_arrive_whole(start):
    sql = start().connect()
    jobs = sql.device("jobs")
    partial = sql.one("SELECT kmeans_partial(v, (SELECT array_agg(v ORDER BY id) FROM t)) FROM t")
    assert partial == [[*v, 1] for v in sql("SELECT v::real[]::float8[] FROM t ORDER BY id")]
    assert sql.device("jobs") > jobs


@pytest.mark.parametrize("workers", [8, 0])
def test_long_batches_and_pairs_keep_their_scores(start, workers):
    """Each row is a part of the query, and so scores two for each of its bases."""
    sql = start(f"max_worker_processes={workers}").connect()
    store_dna(sql)
    lengths = [20000, 17000, 9000, *range(1200, 1130, -1), 10]
    sql(f"""CREATE TABLE parts AS SELECT substring(query, 1 + n % 999, n) s
            FROM dna, unnest(ARRAY{lengths}) n; CREATE INDEX ON parts USING akin (s); ANALYZE""")
    score = "SELECT sw_score((SELECT query FROM dna), s) AS score FROM parts ORDER BY score DESC"
    sql("SET enable_sort = off")
    assert "Index: " in "".join(sql(f"EXPLAIN {score} LIMIT 99"))
    assert sql(f"{score} LIMIT 99") == [2 * n for n in lengths]
    assert sql(f"{score} LIMIT 1") == [40000]


@pytest.mark.parametrize("memory", ["256MB", "16MB"])
def test_long_searches_take_turns_while_their_segments_are_evicted(start, memory):
    """Under the lower limit, they also have to wait for each other's working memory."""
    cluster = start(f"akin.memory_limit={memory}", "akin.device=cpu")
    sql = cluster.connect()
    store_dna(sql)
    sql("""CREATE TABLE parts AS SELECT substring(query, n, n) s
           FROM dna, generate_series(1001, 1128) n;
           CREATE INDEX ON parts USING akin (s); ANALYZE""")

    def search(session):
        session("SET enable_sort = off")
        return session("""SELECT sw_score((SELECT query FROM dna), s) AS score FROM parts
                          ORDER BY score DESC LIMIT 128""")

    def evict():
        for limit in ("1MB", memory):
            sql.configure("akin.memory_limit", limit)
            time.sleep(0.05)

    jobs = sql.device("jobs")
    with meanwhile(evict), ThreadPoolExecutor(4) as pool:
        found = list(pool.map(search, [cluster.connect() for _ in range(4)]))
    assert found == 4 * [[2 * n for n in range(1128, 1000, -1)]]
    # A sanitized engine is so slow that a waiting backend may give up on it.
    assert sql.device("jobs") >= jobs + (1 if SANITIZED else 4)


@unsanitized
def test_the_engine_drops_a_cancelled_batch(start):
    """Without SIMD, the batch alone would keep the engine busy for minutes."""
    sql = start(AKIN_MAX_ISA="scalar").connect()
    store_dna(sql)
    sql("""CREATE TABLE batched AS
             SELECT substring(query, 100 * i, 8000) s FROM dna, generate_series(1, 64) i;
           CREATE INDEX ON batched USING akin (s); ANALYZE""")
    sql.offloaded()
    engine = sql.device("engine_pid")
    threads = Path(f"/proc/{engine}/task")
    idle = len(list(threads.iterdir()))
    sql("SET statement_timeout = 1000")
    with pytest.raises(psycopg.errors.QueryCanceled):
        sql(ALIGNMENTS["batch"])
    eventually(lambda: len(list(threads.iterdir())) == idle, PATIENCE)
    assert sql.device("engine_pid") == engine


@pytest.mark.parametrize("device", ["cuda", "auto"])
def test_a_gpu_takes_a_long_query(start, device):
    sql = start(f"akin.device={device}", AKIN_EMULATOR_DEVICES="1").connect()
    store_dna(sql)
    sql("""CREATE TABLE parts AS SELECT substring(query, n, n) s
           FROM dna, generate_series(21, 220) n;
           CREATE INDEX ON parts USING akin (s); ANALYZE; SET enable_sort = off""")
    score = "nw_score((SELECT substring(query, 1, 1100) FROM dna), s)"
    found = sql(f"SELECT {score} AS score FROM parts ORDER BY score DESC LIMIT 200")
    assert found == sorted(sql(f"SELECT {score} FROM parts"), reverse=True)
