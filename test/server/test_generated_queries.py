"""Generated statements do the same with the search on as with it off.

They must return the same rows, write the same changes, take the same locks and make the same calls
of nextval. The search may spare a statement an error, by not visiting a row, but never adds one.
AKIN_SEEDS=first-last runs other seeds.
"""

import os
import random
from collections import Counter
from dataclasses import dataclass, field

import psycopg
import pytest
from conftest import SOAK
from query_generator import PARAMETER_TYPES, SCHEMA, Generator

PARTS = 2
FIRST, LAST = map(
    int, os.environ.get("AKIN_SEEDS", f"0-{600 if SOAK == 1 else 3000 * SOAK}").split("-")
)
LOCKS = """
    SELECT 'probes ' || locked_row || modes::text FROM pgrowlocks('probes') UNION ALL
    SELECT 'advisory ' || objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
"""
EXPLAIN_FLAGS = ["VERBOSE", "COSTS", "SETTINGS", "BUFFERS", "SUMMARY"]
AUTO_EXPLAIN_FLAGS = ["analyze", "verbose", "buffers", "wal", "timing", "nested_statements"]


@dataclass
class Outcome:
    error: str | None = None
    rows: list = field(default_factory=list)
    changed: list = field(default_factory=list)
    locks: list = field(default_factory=list)
    calls: int = 0


def begin(sql, statement, search, more_settings=None):
    settings = statement.settings | (more_settings or {})
    settings |= {"akin.enable_search": search, "role": "application"}
    sql(
        "BEGIN; DEALLOCATE ALL; SELECT setval('calls', 1);"
        + "".join(f"SET LOCAL {name} = '{value}';" for name, value in settings.items())
    )
    sql(f"PREPARE generated({PARAMETER_TYPES}) AS {statement.text}")
    return f"EXECUTE generated({statement.arguments})"


def run(sql, statement, search):
    outcome = Outcome()
    try:
        query = begin(sql, statement, search)
        if statement.fetch:
            sql(f"DECLARE rows CURSOR FOR {statement.text}")
            query = f"FETCH {statement.fetch} FROM rows"
        cursor = sql.connection.execute(query)
        rows = [repr(row) for row in cursor] if cursor.description else []
        outcome.rows = rows if statement.ordered else sorted(rows)
        sql("RESET ROLE")
        if statement.changes:
            outcome.changed = sorted(sql(f"SELECT r::text FROM {statement.changes} r"))
        outcome.locks = sorted(sql(LOCKS))
        outcome.calls = sql.one("SELECT currval('calls')")
    except psycopg.DatabaseError as error:
        # Only a bad row may fail a statement: no other error is expected of either plan.
        assert error.sqlstate[:2] in ("21", "22"), f"{error}"
        outcome = Outcome(error=f"{error}")
    finally:
        sql("ROLLBACK")
    return outcome


def explain(sql, statement, chosen, may_run):
    """Under random options of EXPLAIN and of auto_explain."""
    options = [f"FORMAT {chosen.choice(['TEXT', 'JSON', 'XML', 'YAML'])}"]
    flags = list(EXPLAIN_FLAGS)
    version = sql.connection.info.server_version
    if may_run and chosen.random() < 0.7:
        options.append("ANALYZE")
        flags += ["WAL", "TIMING"] + ["SERIALIZE"] * (version >= 170000)
    flags += ["MEMORY"] * (version >= 170000)
    options += [flag for flag in flags if chosen.random() < 0.5]
    logging = {f"auto_explain.log_{flag}": chosen.random() < 0.5 for flag in AUTO_EXPLAIN_FLAGS}
    logging["auto_explain.log_min_duration"] = chosen.choice([0, -1])
    try:
        query = begin(sql, statement, "on", logging)
        return str(sql(f"EXPLAIN ({', '.join(options)}) {query}"))
    finally:
        sql("ROLLBACK")


@pytest.mark.parametrize("part", range(PARTS))
def test_the_search_changes_only_speed(start, part):
    sql = start(bare=True).connect()
    sql(SCHEMA)
    sql("LOAD 'auto_explain'; SET auto_explain.log_level = debug5")
    seeds = range(FIRST + part, LAST, PARTS)
    seen, failures = Counter(), []
    for seed in seeds:
        statement = Generator(seed).statement()
        try:
            plain, fast = run(sql, statement, "off"), run(sql, statement, "on")
            assert plain.error or fast == plain, fast.error
            plan = explain(sql, statement, random.Random(seed), not (fast.error or statement.fetch))
        except (AssertionError, psycopg.DatabaseError) as failure:
            failures.append(f"seed {seed}: {statement}\n{f'{failure}'[:300]}")
            continue
        if not plain.error:
            seen.update(word for word in ("AkinSearch", "Batches") if word in plan)
            seen.update(locks=bool(plain.locks), calls=plain.calls > 1, compared=1)
        if seed % 400 < PARTS:
            sql("VACUUM")
    assert not failures, f"{len(failures)} failed:\n" + "\n\n".join(failures[:5])
    # So that the comparison cannot pass for want of anything to compare.
    least = {"compared": 0.9, "AkinSearch": 0.4, "Batches": 0.15, "calls": 0.05, "locks": 0.02}
    assert all(seen[name] >= share * len(seeds) for name, share in least.items()), seen
