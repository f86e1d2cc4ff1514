"""Real clients, and the manual's examples for them."""

import os
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psycopg
import pytest
from conftest import CLUSTER_SH, NEAREST, ROOT, Session, code_blocks, eventually
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_postgres import PGVector
from pgvector.psycopg import register_vector

# The server logs every plan, so that a test sees what a client's own query did.
LOG_PLANS = ("session_preload_libraries=auto_explain", "auto_explain.log_min_duration=0")


@pytest.fixture
def cluster(start, monkeypatch):
    """Clients that are given no address connect to it."""
    cluster = start(*LOG_PLANS, bare=True)
    cluster.connect()("CREATE EXTENSION akin")
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PGHOST", str(cluster.folder))
    monkeypatch.setenv("PGUSER", "postgres")
    return cluster


@pytest.mark.parametrize("example", code_blocks("clients.md", "python"), ids=["psycopg", "sqla"])
def test_the_manuals_examples(cluster, example):
    names = {}
    exec(example, names)
    assert [tuple(row) for row in names["nearest"]] == [(7, [7, 1.5, 2]), (8, [8, 1.5, 2])]
    assert "Index: items_embedding" in cluster.log()


def test_pgvectors_client_and_the_move_from_it(cluster):
    rows = np.random.default_rng(0).standard_normal((3000, 768), np.float32)
    db = psycopg.connect(autocommit=True)
    db.execute("DROP EXTENSION akin; CREATE EXTENSION vector")
    db.execute("CREATE TABLE documents (id int, embedding vector(768))")
    register_vector(db)
    with db.cursor().copy("COPY documents FROM STDIN BINARY") as copy:
        copy.set_types(["int4", "vector"])
        for row in enumerate(rows):
            copy.write_row(row)
    db.execute(
        "CREATE INDEX documents_hnsw ON documents USING hnsw (embedding vector_l2_ops) WHERE id < 9"
    )
    adopt, convert = code_blocks("pgvector.md", "sql")
    cluster.psql(adopt)

    query = "SELECT id FROM documents ORDER BY embedding <-> %s LIMIT %s"
    for row in rows[:12]:  # psycopg prepares the later ones, and the server then plans generically
        expected = np.argsort(np.linalg.norm(rows - row, axis=1))[:50]
        assert [found for (found,) in db.execute(query, (row, 50))] == list(expected)
    assert cluster.log().count("Index: documents_embedding_idx") == 12

    cluster.psql(convert + "DROP EXTENSION vector")
    assert cluster.connect().one("SELECT akin_check('documents_embedding_idx')") == len(rows)


def test_langchains_store(cluster):
    store = PGVector(DeterministicFakeEmbedding(size=384), connection="postgresql+psycopg://")
    sql = cluster.connect()
    sql("CREATE INDEX ours ON langchain_pg_embedding USING akin (embedding)")
    texts = [f"note {n}" for n in range(3000)]
    store.add_texts(
        texts, [{"shelf": n % 4} for n in range(3000)], [str(uuid.UUID(int=n)) for n in range(3000)]
    )
    sql("ANALYZE")
    assert store.similarity_search("note 42")[0].page_content == "note 42"
    assert "Index: ours" in cluster.log()

    found = store.similarity_search("note 42", k=100, filter={"shelf": {"$eq": 1}})
    vectors = np.array(store.embeddings.embed_documents(texts))
    cosines = vectors @ vectors[42] / np.linalg.norm(vectors, axis=1)
    expected = [texts[n] for n in np.argsort(-cosines) if n % 4 == 1][:100]
    assert [document.page_content for document in found] == expected


def test_pgbouncer_in_transaction_mode(start):
    cluster = start()
    pool = cluster.folder / "pool"
    cluster.script("as-owner", "mkdir", pool)
    (pool / "users").write_text('"postgres" ""\n')
    (pool / "ini").write_text(
        f"[databases]\npostgres = host={cluster.folder}\n[pgbouncer]\nunix_socket_dir = {pool}\n"
        f"listen_port = 5432\nauth_type = trust\nauth_file = {pool}/users\npidfile = {pool}/pid\n"
        "pool_mode = transaction\ndefault_pool_size = 2\n"
    )
    program = shutil.copy(ROOT / "build/pgbouncer/usr/sbin/pgbouncer", pool)
    with subprocess.Popen([CLUSTER_SH, "as-owner", program, "-q", pool / "ini"]):
        eventually((pool / "pid").exists)

        def search(number):
            sql, query = Session(str(pool)), NEAREST.replace("id = 1", f"id = {number}")
            for _ in range(10):
                assert "Recall" not in sql.check(query)
                sql("BEGIN; SET LOCAL akin.recall = 0.5")
                assert "Recall: 0.5" in sql.plan(query)
                sql("COMMIT")

        try:
            with ThreadPoolExecutor(6) as clients:
                list(clients.map(search, range(1, 7)))
        finally:
            os.kill(int((pool / "pid").read_text()), 15)
