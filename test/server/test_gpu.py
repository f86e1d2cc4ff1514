"""Choosing among GPUs, spreading work over them, and GPUs that fail, on the emulator."""

import time

import psycopg
import pytest
from conftest import NEAREST, eventually

# With no memory of its own, the CPU leaves every index to the GPUs.
GPUS_ONLY = "akin.memory_limit=0"
RECOVERY = "restarting the engine to recover a lost device"
JOIN = """SELECT n.id FROM t q, LATERAL (SELECT id FROM t ORDER BY v <-> q.v LIMIT 3) n
          WHERE q.id <= 30 ORDER BY q.id, n.id"""
PROTEINS = """
    CREATE TABLE p AS SELECT id, translate(repeat(md5(id::text), 1 + id % 3), '0123456789b',
      'GHIKLMNPQRS')::aa_seq AS s FROM generate_series(1, 300) id; ANALYZE p"""
PAIRS = "SELECT sw_score(s, s || s) FROM p"
MATRIX = "SELECT distance_matrix(ARRAY(SELECT v FROM t WHERE id <= 99))"


def many_segments(sql):
    """Each batch of inserts is sealed on its own."""
    sql.fill(10001, 50000)
    return sql.one("SELECT pg_relation_size('t_v')")


def held(sql):
    return sql("SELECT memory_used FROM akin_devices WHERE backend IN ('cuda', 'cpu')")


def test_auto_takes_one_api_and_a_name_takes_any(start):
    sql = start(GPUS_ONLY, AKIN_EMULATOR_DEVICES="2").connect().outgrow_the_backend()
    assert "Device: cuda:" in sql.check()
    assert sql.device("state", "hip:1") == "standby"
    for device in ("cuda:1", "hip:1"):
        sql(f"SET akin.device = '{device}'")
        assert f"Device: {device} (GPU emulator" in sql.check()
        assert sql.device("state", device) == "ready"
    assert sql.device("state", "hip:0") == "standby"


def test_auto_never_takes_a_software_device(start):
    sql = start(GPUS_ONLY).connect().outgrow_the_backend()
    software = sql("SELECT device FROM akin_devices WHERE name LIKE 'llvmpipe%'")
    if not software:
        pytest.skip("lavapipe is not installed")
    assert f"Device: {software[0]}" not in sql.check()
    assert sql.device("state", software[0]) == "standby"
    sql("SET akin.device = vulkan")
    assert "Device: vulkan:" in sql.check()


def test_auto_leaves_a_gpu_that_proves_slow(start):
    sql = start("akin.threads=1", AKIN_EMULATOR_DEVICES="1").connect()
    many_segments(sql)
    sql.plan()
    assert sql.device("jobs", "cuda:0") > 0
    eventually(lambda: "Device: cpu (" in sql.check())


def test_work_is_spread_over_devices(start):
    sql = start("akin.threads=1", AKIN_EMULATOR_DEVICES="3").connect()
    many_segments(sql)
    sql(PROTEINS)
    sql("SET akin.device = cpu")
    expected = [sql(query) for query in (JOIN, PAIRS, MATRIX)]
    sql("SET akin.device = cuda")
    for _ in range(9):
        sql(NEAREST)  # by which the engine learns that the index is worth dividing
    sql("SET maintenance_work_mem = '1MB'; REINDEX INDEX t_v")
    assert sql.check().count("cuda:") > 1
    assert [sql(query) for query in (JOIN, PAIRS, MATRIX)] == expected
    assert sum(used > 0 for used in held(sql)[:3]) > 1


def test_what_the_gpus_cannot_hold_goes_to_the_cpu_or_streams(start):
    sql = start("akin.threads=1", "akin.gpu_memory_limit=2MB", AKIN_EMULATOR_DEVICES="1").connect()
    assert many_segments(sql) > 3_000_000
    sql("SELECT akin_prewarm('t_v')")
    assert all(held(sql))
    assert "Fallback" not in sql.check()
    sql("SET akin.device = cuda")
    assert "Fallback" not in sql.check()
    assert held(sql)[0] <= 2 << 20


def test_a_gpu_that_miscomputes_fails_its_self_test(start):
    cluster = start(GPUS_ONLY, AKIN_EMULATOR_DEVICES="1")
    cluster.fault.write_text("wrong")
    sql = cluster.connect().outgrow_the_backend()
    assert "Device: cpu" in sql.check()
    assert sql.device("state", "cuda:0") == "unusable"
    assert "self-test failed" in sql.device("reason", "cuda:0")
    eventually(lambda: "device cuda:0 is unusable: self-test failed" in cluster.log())
    sql("SET akin.device = cuda")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="self-test failed"):
        sql(NEAREST)


def test_others_take_over_from_a_lost_gpu(start):
    cluster = start(AKIN_EMULATOR_DEVICES="2")
    sql = cluster.connect()
    many_segments(sql)
    sql("SET akin.device = cuda")
    expected = sql(JOIN)
    cluster.fault.write_text("lost 0")
    assert sql(JOIN) == expected
    assert sql.device("reason", "cuda:0") == "unspecified launch failure"
    cluster.fault.write_text("lost")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="launch failure"):
        sql(JOIN)
    sql("RESET akin.device")
    assert sql(JOIN) == expected


def test_a_lost_gpu_comes_back_with_a_new_engine(start):
    cluster = start(GPUS_ONLY, AKIN_EMULATOR_DEVICES="1")
    sql = cluster.connect().outgrow_the_backend()
    assert "Device: cuda:0" in sql.check()
    cluster.fault.write_text("lost")
    assert "Device: cuda:0" not in sql.check()
    cluster.fault.write_text("")
    eventually(lambda: RECOVERY in cluster.log(), seconds=8)
    eventually(lambda: "Device: cuda:0" in sql.check())
    assert cluster.log().count(RECOVERY) == 1


def test_a_gpu_that_stays_broken_costs_a_busy_engine_one_restart(start):
    cluster = start(GPUS_ONLY, AKIN_EMULATOR_DEVICES="1")
    sql = cluster.connect().outgrow_the_backend()
    assert "Device: cuda:0" in sql.check()
    cluster.fault.write_text("lost")
    eventually(lambda: sql.check() and RECOVERY in cluster.log())
    engine = eventually(lambda: sql.device("engine_pid"))
    sql.check()
    time.sleep(3)
    assert sql.device("engine_pid") == engine
    assert sql.device("reason", "cuda:0") == "unspecified launch failure"


def test_a_module_that_crashes_at_its_start_is_shunned_alone(start):
    cluster = start(GPUS_ONLY, AKIN_EMULATOR_DEVICES="1")
    cluster.fault.write_text("crash-cuda")
    sql = cluster.connect().outgrow_the_backend()
    eventually(lambda: "Device: hip:0" in sql.check(), seconds=10)
    assert "failed repeatedly" in sql.device("reason", "cuda")


def test_a_module_that_crashes_in_a_job_is_shunned_alone(start):
    cluster = start(GPUS_ONLY, AKIN_EMULATOR_DEVICES="1")
    sql = cluster.connect().outgrow_the_backend()
    sql("SET akin.device = hip")
    assert "Device: hip:0" in sql.check()
    cluster.fault.write_text("crash-hip")

    def is_shunned():
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState) as failure:
            sql(NEAREST)
        return "failed repeatedly" in str(failure.value)

    eventually(is_shunned, seconds=10)
    sql("RESET akin.device")
    assert "Device: cuda:0" in sql.check()


def test_a_gpu_that_runs_out_of_memory_stays_usable(start):
    cluster = start(GPUS_ONLY, AKIN_EMULATOR_DEVICES="2")
    sql = cluster.connect().outgrow_the_backend()
    assert sql.device("state", "cuda:0") == "ready"
    for fault in ("full 0", "full", ""):
        cluster.fault.write_text(fault)
        sql("REINDEX INDEX t_v")
        sql.check()
        assert sql("SELECT state FROM akin_devices WHERE backend = 'cuda'") == ["ready"] * 2
