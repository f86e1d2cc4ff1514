"""akin-load, against a real server."""

import gzip
import os
import pty
import struct
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import eventually

FASTA = b'>a one\ttwo "3"\nMKW\nvt*\n>b\nWW\n'
RECORDS = [["a", 'one\ttwo "3"', "MKWvt*"], ["b", None, "WW"]]
FASTQ = b"@r1\nACGT\n+\n@I\\I\n"
CREATE = ["--create", "--alphabet=aa"]


class Loader:
    def __init__(self, cluster, folder):
        self.sql = cluster.connect()
        self.folder = folder
        self.environment = cluster.environment | {"PGHOST": str(cluster.folder)}

    def __call__(self, name, data, *options, table="loaded", **streams):
        if data is not None:
            (self.folder / name).write_bytes(data)
        command = ["akin-load", "-U", "postgres", "-t", table, *options, name]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.run(command, cwd=self.folder, env=self.environment, text=True, **streams)

    def records(self):
        return self.sql("SELECT ARRAY[id, description, sequence::text] FROM loaded")

    def refuses(self, message, *arguments):
        result = self(*arguments)
        assert result.returncode != 0
        assert message in result.stderr
        assert self.sql.one("SELECT to_regclass('loaded')") is None


@pytest.fixture
def load(start, tmp_path):
    return Loader(start(), tmp_path)


def test_fasta_loads_however_it_was_saved(load):
    untidy = b"\xef\xbb\xbf" + FASTA.replace(b"\n", b"\r\n\r\n").rstrip()
    joined = gzip.compress(FASTA[:9]) + gzip.compress(FASTA[9:])
    for name, data in [("p.fasta", FASTA), ("P.FA", untidy), ("p.faa.gz", joined)]:
        assert load(name, data, *CREATE).stdout == "Loaded 2 rows into loaded.\n"
    assert load("-", None, "--format=fasta", input=FASTA.decode()).returncode == 0
    assert load.records() == RECORDS * 4


def test_every_cut_of_a_gzip_file_is_refused(load):
    whole = gzip.compress(FASTA)
    for length in range(len(whole)):
        load.refuses("Nothing was loaded", "p.fa.gz", whole[:length], *CREATE)
    residues = np.random.default_rng(0).choice(list(b"ACGT"), (40_000, 60)).astype("u1")
    large = gzip.compress(b"".join(b">r\n" + row.tobytes() + b"\n" for row in residues), 1)
    load.refuses("the gzip data is cut off", "p.fa.gz", large[: len(large) // 2], *CREATE)
    load.refuses("the gzip data is damaged", "p.fa.gz", large[:-8] + bytes(8), *CREATE)
    assert load("p.fa.gz", large, *CREATE).stdout == "Loaded 40000 rows into loaded.\n"


def test_what_follows_a_gzip_member_is_loaded_or_refused(load):
    member = gzip.compress(FASTA)
    for rest in (FASTA, b"\n" + FASTA, b"\0" * 300_000 + FASTA, b"x"):
        load.refuses("other data after the gzip data", "p.fa.gz", member + rest, *CREATE)
    load.refuses("the gzip data is cut off", "p.fa.gz", member + member[:1], *CREATE)
    load.refuses("invalid character", "p.fa", FASTA + member, *CREATE)
    assert load("p.fa.gz", member + b"\n" + member + b"\0" * 512, *CREATE).returncode == 0
    assert load.records() == RECORDS * 2


def test_a_bgzip_file_needs_its_last_block(load):
    def block(data):
        body = gzip.compress(data)[10:-8]
        header = b"\x1f\x8b\x08\x04" + struct.pack("<6xH2sHH", 6, b"BC", 2, len(body) + 25)
        return header + body + struct.pack("<II", zlib.crc32(data), len(data))

    load.refuses("the gzip data is cut off", "p.fa.bgz", block(FASTA), *CREATE)
    assert load("p.fa.bgz", (block(FASTA) + block(b"")) * 2, *CREATE).returncode == 0
    assert load.records() == RECORDS * 2


def test_comments_positions_and_wide_spaces_are_not_data(load):
    text = ";first\n>a\u00a0one\n;note\n   1 MK\u00a0W ; more\n   4 vt*\n//\n"
    load.sql("CREATE TABLE plain (id text, description text, sequence text)")
    assert load("p.fa", text.encode(), *CREATE).returncode == 0
    assert load("p.fa", None, table="plain").returncode == 0
    assert load("p.fa", text.encode("latin-1"), "-d", "client_encoding=LATIN1").returncode == 0
    load.sql("INSERT INTO loaded TABLE plain")
    assert load.records() == [["a", "one", "MKWvt*"]] * 3


def test_a_connection_string_overrides_the_other_options(load):
    load.sql("CREATE ROLE ann SUPERUSER LOGIN")
    load.sql("CREATE TABLE who (s aa_seq, name text DEFAULT user)")
    host = load.environment["PGHOST"]
    for options in [
        ["-d", "dbname=postgres user=ann"],
        ["-d", "postgresql://ann@/postgres"],
        ["-d", f"host={host} port=5432 dbname=postgres user=ann", "-h", load.folder, "-p", "1"],
        ["-d", "dbname=postgres", "-U", "ann"],
    ]:
        assert load("p.fa", b">a\nW", "--columns=-,-,s", *options, table="who").stderr == ""
    assert load.sql("SELECT name FROM who") == ["ann"] * 4


def test_fastq_keeps_its_quality(load):
    assert load("r.fq", FASTQ, "--create").returncode == 0
    assert load.sql("SELECT ARRAY[pg_typeof(sequence)::text, quality] FROM loaded") == [
        ["nt_seq", "@I\\I"]
    ]


def test_a_bad_record_gives_its_place_and_loads_nothing(load):
    (load.folder / "good.fa").write_bytes(FASTA)
    bad = FASTA + b">c\nMK\nM-K\n"
    load.refuses(
        'p.fa: line 8: invalid character "-" at position 2', "p.fa", bad, *CREATE, "good.fa"
    )
    load.refuses("p.fa: line 1: expected a FASTA header", "p.fa", b"notes\n" + FASTA, *CREATE)
    load.refuses("p.fa: line 6: invalid byte sequence", "p.fa", FASTA + b">caf\xe9\nW\n", *CREATE)
    load.refuses("UTF-16", "p.fa", FASTA.decode().encode("utf-16"), *CREATE)
    load.refuses(
        "p.fa.gz: line 6: the gzip data is cut off", "p.fa.gz", gzip.compress(FASTA)[:-4], *CREATE
    )
    load.refuses("r.fq: line 8: the quality has 1", "r.fq", FASTQ + b"@r2\nAC\n+\nI\n", "--create")
    load.refuses("absent.fa: No such file", "absent.fa", None, *CREATE)
    load.refuses("needs --alphabet", "p.fa", FASTA, "--create")
    load.refuses("--create makes it", "p.fa", FASTA)
    load.refuses("give --format", "p.txt", FASTA)


def test_names_stay_names_and_columns_can_be_chosen(load):
    load.sql('CREATE TABLE "a;b" (name text PRIMARY KEY, "x); --" aa_seq)')
    assert "has no column" in load("p.fa", FASTA, table='"a;b"').stderr
    assert load("p.fa", FASTA, table="t; DROP TABLE t").returncode != 0
    columns = "--columns=name,-,x); --"
    assert load("p.fa", FASTA, columns, table='public."a;b"').returncode == 0
    assert (
        "p.fa: line 3: duplicate key"
        in load("p.fa", b">c\nW\n>b\nW", columns, table='"a;b"').stderr
    )
    assert load.sql('SELECT name FROM "a;b"') == ["a", "b"]


def test_arrays_load_in_any_layout(load):
    values = np.array([[1, 2, 3], [4, 5, 6]])
    for array in [
        *(values.astype(kind) for kind in ("<f2", "<f4", ">f8", "u1", "<i8")),
        np.asfortranarray(values),
    ]:
        np.save(load.folder / "v.npy", array)
        assert load("v.npy", None, "--create").returncode == 0
    fvecs = b"".join(np.int32(3).tobytes() + row.astype("<f4").tobytes() for row in values)
    assert load("v.fvecs", fvecs).returncode == 0
    assert load.sql("SELECT embedding::text FROM loaded ORDER BY id") == ["[1,2,3]", "[4,5,6]"] * 7
    assert load.sql.one("SELECT min(id) FROM loaded") == 0
    assert (
        "v.fvecs: row 0: expected 64 dimensions, not 3" in load("v.fvecs", fvecs, table="t").stderr
    )


def fvecs_of(*values):
    return b"".join(struct.pack("<if", 1, value) for value in values)


@pytest.mark.parametrize(
    "definition",
    [
        "CREATE TABLE loaded (id serial, embedding vec(1))",
        "CREATE SEQUENCE s; CREATE DOMAIN one AS vec(1);"
        " CREATE TABLE loaded (id bigint DEFAULT nextval('s'), embedding one)",
        "CREATE TABLE whole (id serial, embedding vec(1)) PARTITION BY RANGE (id);"
        " CREATE TABLE loaded PARTITION OF whole DEFAULT",
        "CREATE TABLE model (id serial, embedding vec(1));"
        " CREATE TABLE loaded (LIKE model INCLUDING ALL)",
    ],
)
def test_ids_follow_the_rows_after_a_failed_load(load, definition):
    load.sql(f"{definition}; CREATE ROLE ann LOGIN; GRANT INSERT ON loaded TO ann")
    load.sql("GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO ann")
    ann = ["-U", "ann", "-d", "postgres"]

    def pipe(name, format_):
        with subprocess.Popen(["cat", load.folder / name], stdout=subprocess.PIPE) as cat:
            return load("-", None, "-f", format_, *ann, stdin=cat.stdout)

    assert load("good.fvecs", fvecs_of(1, 2), *ann).returncode == 0
    np.save(load.folder / "v.npy", np.r_[np.ones(100_000), np.nan][:, None])
    assert "row 100000: NaN" in load("v.npy", None, *ann).stderr
    assert "row 100000: NaN" in pipe("v.npy", "npy").stderr
    for message, data in [
        ("row 1: the file is cut off", fvecs_of(0, 0)[:-1]),
        ("row 1: expected 1 dimensions, not 2", fvecs_of(0) + struct.pack("<iff", 2, 0, 0)),
    ]:
        assert message in load("v.fvecs", data, *ann, "good.fvecs").stderr
        assert message in pipe("v.fvecs", "fvecs").stderr
    assert "No such file" in load("absent.fvecs", None, *ann, "good.fvecs").stderr

    np.save(load.folder / "v.npy", [[3], [4]])
    assert pipe("v.npy", "npy").returncode == 0
    found = load.sql("SELECT id || embedding::text FROM loaded ORDER BY id")
    assert found == [f"{id}[{id}]" for id in range(1, 5)]


def test_a_load_neither_waits_for_other_writers_nor_blocks_them(load):
    assert load("v.fvecs", fvecs_of(0), "--create").returncode == 0
    load.sql("ALTER TABLE loaded ADD CHECK (id <> 2 OR pg_advisory_xact_lock(1) IS NOT NULL)")
    insert = "INSERT INTO loaded (embedding) VALUES ('[9]')"
    # The load draws id 2, and stops in the middle of its COPY until this transaction ends.
    load.sql(f"BEGIN; SET LOCAL lock_timeout = '10s'; SELECT pg_advisory_xact_lock(1); {insert}")
    waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(load, "v.fvecs", None)
        try:
            eventually(lambda: load.sql(waiting))
            load.sql(insert)
        finally:
            load.sql("COMMIT")
        assert loading.result().returncode == 0
    assert load.sql("SELECT id FROM loaded ORDER BY id") == [0, 1, 2, 3]


def test_only_vectors_from_a_pipe_need_a_temporary_file(load):
    load.environment["TMPDIR"] = str(load.folder / "absent")
    assert load("v.fvecs", fvecs_of(0), "--create").returncode == 0
    assert "need room in TMPDIR" in load("-", None, "-f", "fvecs", input="\1\0\0\0AAAA").stderr


def test_bad_arrays_are_refused(load):
    for message, array in [
        ("row 1: NaN not allowed", np.array([[1], [np.nan]])),
        ("one or two dimensions", np.zeros((2, 2, 2))),
        ("plain floats or integers", np.array([["a"]])),
    ]:
        np.save(load.folder / "v.npy", array)
        load.refuses(message, "v.npy", None, "--create")
    np.save(load.folder / "v.npy", np.ones((3, 4)))
    load.refuses(
        "row 2: the file is cut off", "v.npy", (load.folder / "v.npy").read_bytes()[:-1], "--create"
    )
    unordered = (load.folder / "v.npy").read_bytes().replace(b"False", b"    1")
    load.refuses("does not give the order", "v.npy", unordered + b"\0", "--create")
    load.refuses("more than 16000 dimensions", "v.fvecs", FASTA, "--create")


def test_a_terminal_gets_a_progress_bar(load):
    ours, theirs = pty.openpty()
    assert load("p.fa", FASTA, *CREATE, stderr=theirs).returncode == 0
    assert b"#] 100%" in os.read(ours, 1000)
    assert load("p.fa", FASTA).stderr == ""
    assert "--username" in load("--help", None).stdout
