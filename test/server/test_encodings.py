"""Text that Akin makes is valid in the database's encoding, whatever that is."""

import psycopg
import pytest


def test_headers_are_split_in_the_databases_encoding(start):
    cluster = start(bare=True)
    for encoding, header, expected in [
        ("LATIN1", "Â\u00a0b", ["Â", "b"]),
        ("WIN1252", "a…\u00a0b", ["a…", "b"]),
        ("WIN866", "база b", ["база", "b"]),  # Its second letter is byte A0.
        ("EUC_JP", "蛋白 b", ["蛋白", "b"]),
    ]:
        cluster.connect()(f'CREATE DATABASE "{encoding}" ENCODING {encoding} TEMPLATE template0')
        sql = cluster.connect(dbname=encoding)
        sql("CREATE EXTENSION akin")
        parsed = f"SELECT ARRAY[id, description] FROM parse_fasta(to_fasta('{header}', 'AC'::text))"
        assert sql.one(parsed) == expected


def test_a_devices_text_is_made_valid(start):
    """The device quotes this setting, which is not UTF-8, as its reason for being unusable."""
    sql = start(AKIN_EMULATOR_DEVICES="1", AKIN_GPU_TUNING="é\udcff=1").connect()
    sql("SET akin.device = cuda")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match=r'"é\?"'):
        sql("SELECT id FROM t ORDER BY v <-> (SELECT v FROM t WHERE id = 1) LIMIT 1")
    assert sql.device("reason", "cuda:0").endswith('"é?"')
