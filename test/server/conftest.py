"""Clusters that a test may crash, reconfigure or replicate.

scripts/stage.sh puts PostgreSQL on PATH, with emulators in the place of the CUDA and HIP modules.
"""

import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

ROOT = Path(__file__).resolve().parents[2]
CLUSTER_SH = ROOT / "scripts" / "cluster.sh"
NEAREST = "SELECT id FROM t ORDER BY v <-> (SELECT v FROM t WHERE id = 1) LIMIT 10"
EVERYTHING = NEAREST.replace("LIMIT 10", "")
WORKERS = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'akin worker'"
BLOCKED = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
# `make soak` multiplies the rounds of the tests that repeat.
SOAK = int(os.environ.get("AKIN_SOAK", "1"))

SANITIZED = "AKIN_SANITIZED" in os.environ
unsanitized = pytest.mark.skipif(SANITIZED, reason="sanitizers distort time and memory")


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def code_blocks(page, language):
    """The examples in a page of the manual."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def memory_kb(pid, field):
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


@contextmanager
def meanwhile(*steps):
    """Repeats each step on a thread of its own, at least once, and raises any error at the end."""
    done = threading.Event()

    def repeat(step):
        step()
        while not done.is_set():
            step()

    with ThreadPoolExecutor(len(steps)) as pool:
        tasks = [pool.submit(repeat, step) for step in steps]
        try:
            yield
        finally:
            done.set()
        for task in tasks:
            task.result()


class Session:
    def __init__(self, host, user="postgres", dbname="postgres"):
        self.connection = psycopg.connect(
            host=host, port=5432, user=user, dbname=dbname, autocommit=True
        )
        self.pid = self.connection.info.backend_pid
        self.connection.prepare_threshold = None

    def __call__(self, query):
        """The first column of the result."""
        cursor = self.connection.execute(query)
        return [row[0] for row in cursor] if cursor.description else None

    def one(self, query):
        (value,) = self(query)
        return value

    def fill(self, first, last, dims=64, table="t"):
        self(
            f"INSERT INTO {table} SELECT id, ARRAY(SELECT random() + 0 * id"
            f" FROM generate_series(1, {dims})) FROM generate_series({first}, {last}) id"
        )

    def plan(self, query=NEAREST):
        return "\n".join(self(f"EXPLAIN (ANALYZE, COSTS OFF) {query}"))

    def check(self, query=NEAREST):
        """Holds the query against a sequential scan in the same snapshot; returns its plan."""
        self("BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL enable_sort = off")
        found, plan = self(query), self.plan(query)
        self("SET LOCAL akin.enable_search = off; SET LOCAL enable_sort = on")
        assert found == self(query)
        self("COMMIT")
        assert "Index: " in plan
        return plan

    def offloaded(self, query=NEAREST):
        """As check(), but on the engine's CPU even if the search is short."""
        self("SET akin.device = cpu")
        plan = self.check(query)
        self("RESET akin.device")
        return plan

    def outgrow_the_backend(self):
        """Makes t so large that an exact search of it is no longer short."""
        self.fill(10001, 40000)
        self("REINDEX INDEX t_v; ANALYZE t")
        return self

    def device(self, column, name="cpu"):
        return self.one(f"SELECT {column} FROM akin_devices WHERE device = '{name}'")

    def peak_kb(self):
        return memory_kb(self.pid, "VmHWM")

    def verify(self):
        """Holds the whole index against the table."""
        self.check(EVERYTHING)
        assert self.one("SELECT akin_check('t_v') - count(*) FROM t") == 0

    def configure(self, setting, value):
        self(f"ALTER SYSTEM SET {setting} = '{value}'")
        self("SELECT pg_reload_conf()")


class Cluster:
    def __init__(self, settings=(), environment=None, primary=None):
        self.folder = Path(tempfile.mkdtemp(prefix="akin-cluster.", dir="/var/tmp"))
        self.data = self.folder / "data"
        self.fault = self.folder / "fault"
        self.environment = {name: value for name, value in os.environ.items() if name[:2] != "PG"}
        self.environment |= {"AKIN_EMULATOR_DEVICES": "0", "AKIN_EMULATOR_FAULT": str(self.fault)}
        self.environment |= environment or {}
        self.may_reset = False
        self.expected_warning = None  # a pattern; any other warning in the log fails the test
        self.script("create", self.folder, "fsync=off", "jit=off", "autovacuum=off", *settings)
        if primary:
            configuration = (self.data / "postgresql.conf").read_text()
            shutil.rmtree(self.data)
            source = ["-h", primary.folder, "-U", "postgres"]
            self.script("as-owner", "pg_basebackup", *source, "-D", self.data, "-RN", "-c", "fast")
            (self.data / "postgresql.conf").write_text(configuration)

    def script(self, *arguments, check=True):
        subprocess.run([CLUSTER_SH, *arguments], env=self.environment, check=check)

    def control(self, *arguments, check=True):
        options = ["-s", "-D", self.data, "-l", self.folder / "log"]
        self.script("as-owner", "pg_ctl", *options, *arguments, check=check)

    def connect(self, **who):
        return Session(str(self.folder), **who)

    def client(self, program, *arguments, **options):
        command = [program, "-h", self.folder, "-U", "postgres", *arguments]
        return subprocess.run(command, env=self.environment, check=True, **options)

    def psql(self, script, **options):
        return self.client(
            "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", input=script, text=True, **options
        )

    def limit(self, pid, **limits):
        """Sets the soft limits of one of the cluster's processes, by prlimit's names."""
        options = [f"--{name}={value}:" for name, value in limits.items()]
        self.script("as-owner", "prlimit", f"--pid={pid}", *options)

    def spare_only(self, pid, megabytes):
        self.limit(pid, data=(memory_kb(pid, "VmData") << 10) + (megabytes << 20))

    def catch_up_with(self, primary):
        """Waits until this standby has replayed all that the primary has done."""
        with primary.connect().connection as source, self.connect().connection as target:
            source.execute("SELECT pg_logical_emit_message(true, 'flush', '')")
            (end,) = source.execute("SELECT pg_current_wal_flush_lsn()").fetchone()
            replayed = f"SELECT pg_last_wal_replay_lsn() >= '{end}'"
            eventually(lambda: target.execute(replayed).fetchone()[0])

    def log(self):
        return (self.folder / "log").read_text(errors="replace")


@pytest.fixture
def start():
    """Starts clusters. Each that is not bare or a standby has an indexed table t of 10,000 rows."""
    clusters = []

    def start_cluster(*settings, primary=None, bare=False, **environment):
        cluster = Cluster(settings, environment, primary)
        clusters.append(cluster)
        cluster.control("start")
        if not primary and not bare:
            sql = cluster.connect()
            sql("CREATE EXTENSION akin; CREATE TABLE t (id int PRIMARY KEY, v vec(64))")
            sql("SELECT setseed(0)")
            sql.fill(1, 10000)
            sql("SET maintenance_work_mem = '1MB'; CREATE INDEX t_v ON t USING akin (v); ANALYZE t")
            sql.connection.close()
        return cluster

    yield start_cluster
    logs = [cluster.log() for cluster in clusters]
    for cluster in clusters:
        cluster.control("stop", "-m", "immediate", check=False)
        shutil.rmtree(cluster.folder)
    for cluster, log in zip(clusters, logs, strict=True):
        assert cluster.may_reset or "terminating any other active server processes" not in log, log
        assert not re.search("Sanitizer|runtime error|TRAP: |Assertion .* failed", log), log
        for warning in re.findall("WARNING.*", log):
            assert cluster.expected_warning and re.search(cluster.expected_warning, warning), log
