"""An engine that cannot start delays no search, and is used as soon as it can."""

import shutil
import time

import pytest
from conftest import WORKERS, eventually, has_ended


def assert_nothing_waits(cluster):
    """Each of these would take six seconds or more if it waited for the engine."""
    started = time.monotonic()
    for sql in (cluster.connect(), cluster.connect()):
        assert "Fallback" in sql.plan()
        assert "Fallback" in sql.plan()
        assert sql.device("state") == "fallback"
    assert time.monotonic() - started < 5
    return sql


def test_a_missing_folder(start):
    cluster = start("akin.device=cpu")
    folder = cluster.data / "pg_stat_tmp"
    shutil.rmtree(folder)
    sql = assert_nothing_waits(cluster)
    assert "pg_stat_tmp" in sql.device("reason")
    cluster.script("as-owner", "mkdir", folder)
    assert "Fallback" not in sql.check()


def test_a_socket_that_cannot_be_made(start):
    cluster = start("akin.device=cpu")
    obstacle = cluster.data / "pg_stat_tmp/akin.sock"
    obstacle.mkdir()
    sql = assert_nothing_waits(cluster)
    assert "could not listen" in cluster.log()
    obstacle.rmdir()
    eventually(lambda: "Fallback" not in sql.check())


def test_a_worker_that_fails(start):
    """The postmaster's new children have too few descriptors for a worker to start."""
    cluster = start("akin.device=cpu")
    sql = cluster.connect()
    postmaster = int((cluster.data / "postmaster.pid").read_text().split()[0])
    cluster.limit(postmaster, nofile=3)
    started = time.monotonic()
    assert all("Fallback" in sql.plan() for _ in range(3))
    assert time.monotonic() - started < 5
    cluster.limit(postmaster, nofile=1024)
    eventually(lambda: "Fallback" not in sql.check())


@pytest.mark.parametrize("removed", ["akin.sock", "akin.*"])
def test_files_removed_under_a_running_engine(start, removed):
    cluster = start("akin.device=cpu")
    engine = cluster.connect().device("engine_pid")
    for path in (cluster.data / "pg_stat_tmp").glob(removed):
        path.unlink()
    sql = cluster.connect()
    eventually(lambda: "Fallback" not in sql.check() and has_ended(engine), seconds=10)
    eventually(lambda: len(sql(WORKERS)) == 1)
    assert "Fallback" not in cluster.connect().check()
