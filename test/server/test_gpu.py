"""Choosing among GPUs, and GPUs that fail, on the emulator."""

import psycopg
import pytest
from conftest import NEAREST, eventually


def test_auto_prefers_a_gpu_that_holds_the_index(start):
    sql = start(AKIN_EMULATOR_DEVICES="2").connect()
    assert "Device: cuda:0" in sql.check()
    sql("SET akin.device = 'cuda:1'")
    assert "Device: cuda:1" in sql.check()
    sql.configure("akin.gpu_memory_limit", 0)
    eventually(lambda: sql.device("memory_used", "cuda:1") == 0)
    assert "Device: cuda:1" in sql.check()
    sql("RESET akin.device")
    assert "Device: cpu" in sql.check()


def test_a_gpu_that_miscomputes_fails_its_self_test(start):
    cluster = start(AKIN_EMULATOR_DEVICES="1")
    cluster.fault.write_text("wrong")
    sql = cluster.connect()
    assert "Device: cpu" in sql.check()
    assert sql.device("state", "cuda:0") == "unusable"
    assert "self-test failed" in sql.device("reason", "cuda:0")
    eventually(lambda: "device cuda:0 is unusable: self-test failed" in cluster.log())
    sql("SET akin.device = cuda")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="self-test failed"):
        sql(NEAREST)


def test_a_lost_gpu_fails_no_query(start):
    cluster = start(AKIN_EMULATOR_DEVICES="1")
    sql = cluster.connect()
    expected = sql(NEAREST)
    cluster.fault.write_text("lost")
    assert sql(NEAREST) == expected
    assert sql.device("reason", "cuda:0") == "unspecified launch failure"
    assert "Fallback" not in sql.check()


def test_a_gpu_that_runs_out_of_memory_stays_usable(start):
    cluster = start(
        "akin.gpu_memory_limit=1GB", AKIN_EMULATOR_DEVICES="1", AKIN_EMULATOR_MEMORY="700000"
    )
    sql = cluster.connect()
    assert "Fallback: device cuda:0 is out of memory" in sql.plan()
    assert "Device: cpu" in sql.check()
    assert sql.device("state", "cuda:0") == "ready"
