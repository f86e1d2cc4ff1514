"""Alignments that are too large for one step: memory, cancelling, small devices and failures."""

import random
import time

import psycopg
import pytest
from conftest import unsanitized

RANDOM = random.Random(0)


def bases(count):
    return "".join(RANDOM.choices("ACGT", k=count))


def store(sql, query, target):
    sql.connection.execute(
        "CREATE TABLE pair AS SELECT %s::nt_seq a, %s::nt_seq b", (query, target)
    )


@unsanitized
def test_two_100_kb_sequences_align_in_little_memory(start):
    sql = start().connect()
    left, right = bases(60000), bases(40000)
    store(sql, left + "N" * 9 + right, left + right)
    before = sql.peak_kb()
    assert sql.one("SELECT (nw_align(a, b)).cigar FROM pair") == "60000=9I40000="
    assert sql.peak_kb() - before < 128 * 1024
    assert sql.device("jobs") > 0


def test_a_target_larger_than_the_device_is_streamed(start):
    """Its edges alone are 9 MB for each step of a million columns, and 20 MB in all."""
    sql = start(AKIN_EMULATOR_DEVICES="1", AKIN_EMULATOR_MEMORY=str(12 << 20)).connect()
    gene = bases(30)
    store(sql, gene, "A" * 2200000 + gene + "A" * 1000)
    sql("SET akin.device = cuda")
    assert sql.one("SELECT sw_score(a, b, strand => 'forward') FROM pair") == 60
    assert sql.device("jobs", "cuda:0") == 3


@unsanitized
@pytest.mark.parametrize("workers", [0, 8])
def test_long_work_can_be_cancelled(start, workers):
    sql = start(f"max_worker_processes={workers}").connect()
    store(sql, bases(1000) * 2000, bases(1000) * 2000)
    sql("CREATE TABLE many AS SELECT substring(a, i, 4000) s FROM pair, generate_series(1, 4000) i")
    sql("CREATE INDEX ON many USING akin (s); SET statement_timeout = 200")
    for query in (
        "SELECT sw_align(a, b) FROM pair",
        "SELECT 1 FROM many ORDER BY s <#> (SELECT substring(b, 1, 60000) FROM pair) LIMIT 1",
    ):
        started = time.monotonic()
        with pytest.raises(psycopg.errors.QueryCanceled):
            sql(query)
        assert time.monotonic() - started < 10  # either would take minutes
    sql("RESET statement_timeout")
    assert sql.one("SELECT sw_score(s, s) FROM many LIMIT 1") == 8000


def test_a_filter_may_use_the_engine_while_a_batch_is_in_flight(start):
    sql = start("akin.device=cpu").connect()
    store(sql, bases(30), bases(4000))
    sql(
        "CREATE TABLE many AS SELECT i, substring(b, i, 900) s FROM pair,"
        " generate_series(1, 3000) i"
    )
    query = (
        "SELECT i FROM many WHERE i % 500 > 0 OR nw_score(s, s) > 0"
        " ORDER BY s <#> (SELECT a FROM pair), i LIMIT 2000"
    )
    assert "AkinSearch" in sql.plan(query)
    found = sql(query)
    with pytest.raises(psycopg.errors.DivisionByZero):
        sql(query.replace("i % 500", "9999 / (2900 - i)"))
    assert sql(query) == found
    sql("SET akin.enable_search = off")
    assert sql(query) == found


def test_a_search_in_steps_or_without_the_engine_finds_the_same(start):
    query = bases(3000)
    scores = []
    for settings in ((), ("max_worker_processes=0",), ("akin.memory_limit=0",)):
        sql = start(*settings).connect()
        store(sql, query, query * 3)
        sql(
            "CREATE TABLE many AS SELECT i, substring(b, i, i) s FROM pair,"
            " generate_series(1, 2500) i"
        )
        sql("CREATE INDEX ON many USING akin (s)")
        scores.append(
            sql(f"SELECT sw_score('{query}', s) AS d FROM many ORDER BY d DESC LIMIT 2500")
        )
    assert scores[0] == scores[1] == scores[2]
    assert scores[0] == sorted(
        (2 * max(min(i, 3001 - i), 2 * i - 3001) for i in range(1, 2501)), reverse=True
    )
