"""Clusters that a test may crash, reconfigure or replicate.

scripts/stage.sh puts PostgreSQL on PATH, with emulators in the place of the CUDA and HIP modules.
"""

import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
import pytest

CLUSTER_SH = Path(__file__).resolve().parents[2] / "scripts" / "cluster.sh"
NEAREST = "SELECT id FROM t ORDER BY v <-> (SELECT v FROM t WHERE id = 1) LIMIT 10"


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


class Session:
    def __init__(self, host):
        self.connection = psycopg.connect(
            host=host, port=5432, user="postgres", dbname="postgres", autocommit=True
        )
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

    def device(self, column, name="cpu"):
        return self.one(f"SELECT {column} FROM akin_devices WHERE device = '{name}'")

    def peak_kb(self):
        status = Path(f"/proc/{self.connection.info.backend_pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0])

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

    def connect(self):
        return Session(str(self.folder))

    def log(self):
        return (self.folder / "log").read_text()


@pytest.fixture
def start():
    """Starts clusters. Each but a standby has an indexed table t of 10,000 rows."""
    clusters = []

    def start_cluster(*settings, primary=None, **environment):
        cluster = Cluster(settings, environment, primary)
        clusters.append(cluster)
        cluster.control("start")
        if not primary:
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
    for log in logs:
        assert "terminating any other active server processes" not in log, log
        assert "WARNING" not in log, log
