"""Seeded whole statements for test_generated_queries.py.

Each table has good rows and bad ones, told apart by `kind`. A bad row's `payload` is no vector, its
`good` is zero, and where a column has no declared dimension, its vector has another. An expression
that fails for bad rows is written with a guard that excludes them, in one of the places where
applications put guards.

A statement's result never depends on its plan: every LIMIT follows a total order, or counts rows
that look alike.
"""

import random
from dataclasses import dataclass, field
from pathlib import Path

SCHEMA = Path(__file__).with_suffix(".sql").read_text()
# The values of $1, $2 and $3.
PARAMETER_TYPES = "vec, float8, int"
VECTOR = "'[0.1,-0.2,0.3,0.05]'"
TABLES = ["bare", "indexed", "indexed", "secured", "secured_bare", "secured_one", "parted"]
TABLES += ["united", "barred"]
MIXED = ["mixed", "mixed_bare", "mixed_parted"]
# An expression of the column and the query, whether greater is nearer, and a usual threshold.
VECTOR_FORMS = [
    ("{c} <-> {q}", False, 0.25),
    ("l2_distance({q}, {c})", False, 0.3),
    ("{c} <=> {q}", False, 0.08),
    ("1 - ({c} <=> {q})", True, 0.9),
    ("cosine_similarity({c}, {q})", True, 0.9),
    ("cosine_similarity({q}, {c})", True, -0.01),
    ("{c} <#> {q}", False, -0.2),
]
SEQUENCE_FORMS = [
    ("sw_score({q}, {c})", True, 40),
    ("{c} <#> {q}", False, -50),
    ("nw_score({c}, {q}, gap_open => 6)", True, 30),
    ("sw_evalue({q}, {c}, 10000)", False, 0.01),
    ("sw_evalue({c}, {q}, 10000)", False, 1e-4),
]
FILTERS = [
    "t.tenant <> 3",
    "t.id % 2 = 0",
    "t.id < 0",
    "t.meta->>'n' = '1'",
    "(t.meta->>'n')::int > 0",
    "t.kind LIKE 'g%'",
    "t.tenant = (SELECT 1)",
    "t.id NOT IN (SELECT id FROM probes)",
    "(t.tenant = 1 OR t.id > 300)",
]
CORRELATED_FILTERS = [
    "t.tenant = o.tenant",
    "t.id > o.id",
    "o.k > 1",
    "t.tenant IN (SELECT k FROM probes WHERE id <= o.k)",
    "EXISTS (SELECT FROM probes p WHERE p.id = t.tenant + o.id)",
]
INNER_GUARDS = ["t.kind = 'good'", "t.good = 1", "t.payload LIKE '[%'", "t.payload ~ '^\\['"]
OUTER_GUARDS = ["o.kind = 'good'", "o.good > 0", "o.payload LIKE '[%'", "length(o.payload) > 3"]
OUTER_GUARDS += ["o.id IN (SELECT id FROM probes WHERE good = 1 AND k <> {g})"]
SETTINGS = {
    "enable_sort": ["off", "off", "on"],
    "enable_seqscan": ["on", "on", "off"],
    "enable_memoize": ["on", "off"],
    "enable_material": ["on", "off"],
    "enable_partitionwise_join": ["on", "off"],
    "work_mem": ["64kB", "4MB"],
    "akin.device": ["auto", "cpu"],
    "plan_cache_mode": ["force_generic_plan", "force_custom_plan"],
}
PARALLEL = {"parallel_setup_cost": 0, "parallel_tuple_cost": 0, "min_parallel_table_scan_size": 0}


@dataclass
class Statement:
    text: str
    arguments: str
    settings: dict
    ordered: bool = False  # the order of its rows is part of its result
    fetch: int | None = None  # it is read through a cursor, which takes only so many rows
    changes: str | None = None  # a table that it writes


@dataclass
class Search:
    """A distance from the rows of `t`, and the guards that it needs."""

    table: str
    distance: str
    descending: bool
    threshold: str
    guards_inner: bool
    guards_outer: bool
    filters: list = field(default_factory=list)

    @property
    def order(self):
        return f"{self.distance} {'DESC' if self.descending else 'ASC'}"

    @property
    def near(self):
        return f"{self.distance} {'>' if self.descending else '<='} {self.threshold}"


def where(conditions):
    return " WHERE " + " AND ".join(conditions) if conditions else ""


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.settings = {name: self.pick(*values) for name, values in SETTINGS.items()}
        self.run_number = "1"  # changes each time that a whole join runs, if it runs again
        if self.chance(0.05):
            self.settings |= PARALLEL

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def vector_operands(self, correlated):
        """The column, the query, and whether each needs a guard."""
        columns = ["t.v"] * 8 + ["(t.v * 2)", "(SELECT t.v)", "(t.payload::vec)"]
        queries = [f"{VECTOR}::vec", "$1", "($1 * 2)", "(SELECT v FROM probes WHERE id = 3)"]
        queries += ["(SELECT w FROM probes WHERE id + 0 = 3)"]
        if correlated:
            columns += ["(SELECT t.v * o.w)", "(t.v * o.w)"]
            queries = ["o.v"] * 4 + ["o.u", "(o.payload::vec)", "(o.v * (1.0 / o.good))"]
            queries += ["(SELECT payload::vec FROM probes p WHERE p.id = o.id)"]
            queries += ["(o.v + $1)", "(SELECT w FROM probes p WHERE p.id = o.id)"]
            queries += [
                "CASE WHEN o.id IN (SELECT id FROM probes WHERE k = {g}) THEN o.v ELSE o.w END"
            ]
        column, query = self.pick(*columns), self.pick(*queries)
        return (
            column,
            query,
            "payload" in column,
            any(x in query for x in ("o.u", "payload", "good")),
        )

    def search(self, correlated, tables=None):
        if self.chance(0.15):
            table = self.pick(*(tables or TABLES))
            form, descending, usual = self.pick(*SEQUENCE_FORMS)
            column, guards_inner, guards_outer = "t.s", False, False
            query = self.pick("o.s", "substring(o.s, 2)") if correlated else "'GHIKLWYDEAC'::aa_seq"
            if correlated and "gap_open" in form and self.chance(0.5):
                form, guards_outer = form.replace("6", "7 * o.good - 1 - o.k"), True
        else:
            table = self.pick(*(tables or TABLES + MIXED + ["large"]))
            form, descending, usual = self.pick(*VECTOR_FORMS)
            column, query, guards_inner, guards_outer = self.vector_operands(correlated)
            guards_inner |= table in MIXED
        thresholds = [f"{usual}"] * 3 + [f"(SELECT {usual})", f"({usual} * $2)"]
        if correlated:
            thresholds += [f"({usual} + o.radius)", f"({usual} / o.good)"]
            thresholds += [f"(SELECT {usual} + p.radius FROM probes p WHERE p.id = o.k)"]
            hashed = "o.id IN (SELECT id FROM probes WHERE id % 3 = {g})"
            thresholds += [f"CASE WHEN {hashed} THEN {usual} ELSE {usual * 1.1} END"]
        threshold = self.pick(*thresholds).format(g=self.run_number)
        if "score" in form or column == "t.s" and "<#>" in form:
            threshold = threshold if threshold == str(usual) else f"({threshold})::int"
        distance = form.format(c=column, q=query.format(g=self.run_number))
        filters = self.random.sample(
            FILTERS + (CORRELATED_FILTERS if correlated else []), self.pick(0, 0, 0, 1, 1, 2)
        )
        guards_outer |= "good" in threshold
        return Search(table, distance, descending, threshold, guards_inner, guards_outer, filters)

    def conditions(self, search):
        guards = [self.pick(*INNER_GUARDS)] if search.guards_inner else []
        if search.guards_outer:
            guards.append(self.pick(*OUTER_GUARDS).format(g=self.run_number))
        return guards + search.filters

    def source(self, search, by_join=True):
        """The FROM and the conditions of a search. `by_join` lets a join be what guards it."""
        source = f"{search.table} t"
        if not self.chance(0.5 if search.guards_inner else 0.15):
            return source, self.conditions(search)
        search.guards_inner &= not by_join
        conditions = self.conditions(search)
        wanted = "SELECT kind FROM kinds WHERE name = 'wanted'"
        match self.pick("join", "in", "anti", "left"):
            case "join":
                source += " JOIN kinds x ON x.kind = t.kind AND x.name = 'wanted'"
            case "in":
                conditions.append(f"t.kind IN ({wanted})")
            case "anti":
                conditions.append(
                    "NOT EXISTS (SELECT FROM kinds WHERE kind = t.kind AND name <> 'wanted')"
                )
            case "left":
                source += " LEFT JOIN kinds x ON x.kind = t.kind"
                conditions.append("coalesce(x.name, '') = 'wanted'")
        return source, conditions

    def top_k(self, search, correlated):
        """A query of (id, d)."""
        count = self.pick("1", "3", "10", "$3", *(["o.k"] if correlated else ["150"]))
        if search.guards_outer and self.chance(0.2):
            search.guards_outer, count = False, "3 * o.good"
        source, conditions = self.source(search)
        if self.chance(0.25):
            conditions.append(search.near)
        order = search.order + self.pick("", "", " NULLS FIRST", " NULLS LAST")
        # Rows that tie look alike unless their ids break the tie.
        key, order = self.pick(("t.id", f"{order}, t.id"), ("0", order))
        offset = self.pick("", "", " OFFSET 2")
        return (
            f"SELECT {key} AS id, {search.distance} AS d FROM {source}{where(conditions)}"
            f" ORDER BY {order} LIMIT {count}{offset}"
        )

    def within(self, search, columns="t.id"):
        # The plain plan checks a threshold of one table in its scan, ahead of any join.
        source, conditions = self.source(search, by_join="o." in search.near)
        return f"SELECT {columns} FROM {source}{where([*conditions, search.near])}"

    def single(self):
        """A query of (id, d) with one search, and whether its order is defined."""
        search = self.search(correlated=False)
        match self.pick("top", "top", "within", "first", "exists", "window", "best", "never"):
            case "top":
                return self.top_k(search, correlated=False), True
            case "within":
                return self.within(search, f"t.id, {search.distance} AS d"), False
            case "first":
                # The first bad row, whose filter fails, lies after the first good one.
                if search.table in ("bare", "indexed"):
                    search.filters = [f"1 / (t.id - {self.pick(250, 390)}) < 9"]
                return self.within(search, "0 AS id, 0 AS d") + " LIMIT 1", False
            case "exists":
                return f"SELECT 0 AS id, EXISTS ({self.within(search)}) AS d", False
            case "window":
                source, conditions = self.source(search)
                return (
                    f"SELECT t.id, rank() OVER (ORDER BY {search.order}) AS d"
                    f" FROM {source}{where(conditions)} ORDER BY {search.order}, t.id LIMIT 7"
                ), True
            case "best":
                source, conditions = self.source(search)
                best = f"{'max' if search.descending else 'min'}({search.distance})"
                return f"SELECT 0 AS id, {best} AS d FROM {source}{where(conditions)}", False
        query = self.pick(
            "(SELECT v FROM probes)", "(SELECT payload FROM probes LIMIT 1 OFFSET 6)::vec"
        )
        query = self.pick(query, "(SELECT v * nextval('calls') FROM probes LIMIT 1)")
        use = self.pick(f"ORDER BY t.v <-> {query} LIMIT 3", f"AND t.v <-> {query} < 0.2")
        return f"SELECT t.id, 0 AS d FROM {search.table} t WHERE t.id + 0 < 0 {use}", False

    def outer(self, effects):
        """What `o` stands for. With effects, reading one more row shows."""
        if effects:
            return self.pick(
                "(SELECT *, nextval('calls') AS call FROM probes)",
                "(SELECT * FROM probes FOR UPDATE SKIP LOCKED)",
                "(SELECT * FROM probes WHERE pg_try_advisory_xact_lock(id) OFFSET 0)",
                "(SELECT * FROM probes WHERE 1 / (id - 15) < 9 OFFSET 0)",
                "(SELECT * FROM probes p WHERE (SELECT nextval('calls') + p.id) > 0 OFFSET 0)",
                "(WITH c AS (SELECT *, nextval('calls') FROM probes) TABLE c)",
            )
        return self.pick(
            *["probes", "probes", "probes", "split_probes"],
            "(SELECT * FROM probes ORDER BY id DESC LIMIT 30)",
            "(SELECT * FROM probes WHERE id <= 2)",
            "(WITH c AS MATERIALIZED (TABLE probes) TABLE c)",
            "(SELECT p.* FROM probes p JOIN kinds USING (kind))",
            "(SELECT (r).* FROM (SELECT p AS r FROM probes p OFFSET 0) records)",
            "(SELECT * FROM unnest(ARRAY(SELECT p FROM probes p)))",
            "(SELECT p.* FROM generate_series(1, 42) i LEFT JOIN probes p ON p.id = i)",
            "(SELECT * FROM probes WHERE $3 IN (SELECT k FROM probes))",
        )

    def join(self, effects=False):
        """A query of (id, d) with a search for each row of `o`."""
        search = self.search(True)
        outer = f"{self.outer(effects)} o"
        if effects:  # the outer rows must come first, and in their own order
            self.settings |= {"enable_hashjoin": "off", "enable_mergejoin": "off"}
            self.settings["max_parallel_workers_per_gather"] = 0  # workers read ahead by themselves
        elif search.guards_outer and self.chance(0.3):
            search.guards_outer = False
            outer += " JOIN kinds y ON y.kind = o.kind AND y.name = 'wanted'"
        shapes = ["lateral", "left lateral", "scalar", "count", "left", "in"]
        shape = self.pick(*shapes, *([] if effects else ["inner", "inner", "semi", "anti", "full"]))
        value = "0" if effects else "t.id"
        match shape:
            case "lateral":
                top = self.top_k(search, True)
                return f"SELECT o.id, n::text AS d FROM {outer}, LATERAL ({top}) n"
            case "left lateral":
                top = self.top_k(search, True)
                return f"SELECT o.id, n.d FROM {outer} LEFT JOIN LATERAL ({top}) n ON n.id % 2 = 0"
            case "scalar":
                top = self.top_k(search, True)
                return f"SELECT o.id, ARRAY(SELECT d FROM ({top}) n) AS d FROM {outer}"
            case "count":
                count = self.within(search, "count(*) AS d")
                return f"SELECT o.id, n.d FROM {outer}, LATERAL ({count}) n"
            case "in":
                return f"SELECT o.id, o.id IN ({self.within(search)}) AS d FROM {outer}"
            case "semi" | "anti":
                exists = f"{'NOT ' * (shape == 'anti')}EXISTS ({self.within(search)})"
                return f"SELECT o.id, 0 AS d FROM {outer} WHERE {exists}"
        on = [*self.conditions(search), search.near]
        if shape == "full":
            shape, on = self.pick("full", "right"), [*on, "t.tenant = o.tenant"]
        joined = f"{outer} {shape} JOIN {search.table} t ON {' AND '.join(on)}"
        if not effects and self.chance(0.2):
            joined += f" {self.pick('', 'LEFT')} JOIN kinds z ON z.kind = t.kind"
        return f"SELECT o.id, {value} AS d FROM {joined}"

    def change(self):
        """A statement that writes, and its table."""
        tables = ["bare", "indexed", "parted", "secured", "barred"]
        search = self.search(True, tables=tables)
        on = " AND ".join([*self.conditions(search), search.near])
        outer = self.pick("probes", "split_probes")
        match self.pick("update", "delete", "outer", "merge", "insert", "top"):
            case "update":
                return (
                    f"UPDATE {search.table} t SET v = t.v * 0.5 FROM {outer} o WHERE {on}",
                    search.table,
                )
            case "delete":
                return (
                    f"DELETE FROM {search.table} t USING {outer} o WHERE {on} RETURNING t.id",
                    search.table,
                )
            case "outer":
                verb = self.pick(f"DELETE FROM {outer} o USING", f"UPDATE {outer} o SET k = 9 FROM")
                return f"{verb} {search.table} t WHERE {on}", outer
            case "merge":
                source = f"(SELECT DISTINCT id FROM ({self.join()}) j)"
                action = "WHEN MATCHED THEN UPDATE SET k = 9"
                return f"MERGE INTO probes p USING {source} n ON p.id = n.id {action}", "probes"
            case "insert":
                return (
                    f"INSERT INTO results (a, b) SELECT id, d::text FROM ({self.join()}) j",
                    "(SELECT a, b FROM results)",
                )
        search = self.search(False, tables=["indexed", "bare"])
        top = f"SELECT t.id FROM {search.table} t{where(self.conditions(search))}"
        top += f" ORDER BY {search.order}, t.id LIMIT 3 FOR UPDATE"
        return f"WITH c AS ({top}) UPDATE indexed SET tenant = 9 WHERE id IN (TABLE c)", "indexed"

    def statement(self):
        query = self.pick(VECTOR, VECTOR, VECTOR, "'[0,0,0,0]'", "NULL")
        made = Statement(
            "", f"{query}, {self.pick(0.9, 1, 1.1)}, {self.pick(0, 2, 5)}", self.settings
        )
        match self.pick(
            "single", "single", "join", "join", "join", "again", "early", "early", "change"
        ):
            case "single":
                made.text, made.ordered = self.single()
            case "join":
                made.text = self.pick(
                    "{}",
                    "{}",
                    "WITH c AS MATERIALIZED ({}) SELECT * FROM c",
                    "SELECT id, count(d) FROM ({}) j GROUP BY id",
                    "SELECT j.*, p.k FROM ({}) j JOIN probes p USING (id)",
                    "SELECT *, count(*) OVER (PARTITION BY id) FROM ({}) j",
                ).format(self.join())
            case "again":
                self.run_number = "g"
                join = self.join()
                rows = f"SELECT j::text FROM ({join}) j WHERE id > g ORDER BY 1"
                made.text = f"SELECT g, ARRAY({rows}) FROM generate_series(0, 2) g"
            case "early":
                join, count = self.join(effects=True), self.pick(1, 2, 9, 30)
                made.text = self.pick(
                    f"{join} LIMIT {count}",
                    f"WITH c AS MATERIALIZED ({join}) SELECT * FROM c LIMIT {count}",
                    f"SELECT EXISTS ({join} OFFSET {count})",
                    f"SELECT count(*) FROM ({join} LIMIT {count}) j",
                    join,
                )
                if made.text == join and "$" not in join:
                    made.fetch = count
            case "change":
                made.text, made.changes = self.change()
        return made
