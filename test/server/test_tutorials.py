"""The tutorials' SQL, as it is printed, on small made-up inputs."""

import gzip
import subprocess

import numpy as np
from conftest import code_blocks

WORDS = [f"word{n}" for n in range(300)]


def test_semantic_search(start):
    tables, *steps = code_blocks("tutorials/semantic-search.md", "sql")
    cluster = start(bare=True)
    cluster.psql(tables)
    rng = np.random.default_rng(0)
    meanings = {}

    def embed(text):
        words = text.split()
        return sum(meanings.setdefault(word, rng.standard_normal(384)) for word in words).round(2)

    packages = [
        (f"p{n}", "net" if n % 9 else "doc", " ".join(rng.choice(WORDS, 4))) for n in range(2000)
    ]
    packages += [
        ("saver", "admin", "make a backup of my files"),
        ("twin", "net", "files my of backup a make"),
        ("vault", "net", "encrypted backup"),
    ]
    questions = [("make a backup of my files",), ("draw a chart from numbers",)]
    for table, rows in (("packages", packages), ("questions", questions)):
        with cluster.connect().connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row((*row, str(embed(row[-1]).tolist())))

    output = cluster.psql("\\echo ---\n".join(steps), stdout=subprocess.PIPE).stdout
    _, nearest, filtered, joined, merged, twins, topics = (
        [line.split("|") for line in part.splitlines()] for part in output.split("---\n")
    )
    assert {row[0] for row in nearest[:2]} == {"saver", "twin"}
    assert (len(filtered), filtered[0][0], len(joined)) == (5, "twin", 6)
    assert merged[0][0] == "vault"
    assert ["saver", "twin"] in [row[::2] for row in twins]
    assert len(topics) == 10


def test_homolog_search(start, tmp_path):
    rng = np.random.default_rng(0)
    letters = list("ACDEFGHIKLMNPQRSTVWY")
    proteins = [rng.choice(letters, rng.integers(150, 400)) for _ in range(300)]
    mutants = [np.where(rng.random(len(p)) < 0.3, rng.choice(letters, len(p)), p) for p in proteins]
    for name, sequences in (("DB", proteins), ("QUERY", mutants[:5])):
        fasta = "".join(f">{name}{n} made up\n{''.join(s)}\n" for n, s in enumerate(sequences))
        (tmp_path / f"{name}.fasta.gz").write_bytes(gzip.compress(fasta.encode()))

    cluster = start(bare=True)
    environment = cluster.environment | {"PGHOST": str(cluster.folder), "PGUSER": "postgres"}
    _, load = code_blocks("tutorials/homologs.md", "sh")
    subprocess.run(["sh", "-ec", load], cwd=tmp_path, env=environment, check=True)
    script = "".join(code_blocks("tutorials/homologs.md", "sql"))
    lines = cluster.psql(script, stdout=subprocess.PIPE).stdout.splitlines()
    hits = [line.split("|") for line in lines if line.startswith("QUERY")]
    assert [hit[:2] for hit in hits] == [[f"QUERY{n}", f"DB{n}"] for n in range(5)]
    assert all(60 < float(hit[2]) < 85 and float(hit[10]) < 1e-30 for hit in hits)
    assert any("|||" in line for line in lines)
