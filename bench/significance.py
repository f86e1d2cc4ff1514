"""E-values, and homology search by them, beside blastp."""

import gzip
import random
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from database import Database
from report import heading, row
from sequences import CORES, EXAMPLES, proteins, read_fasta, write_fasta

THRESHOLD = 0.001
QUERIES = 250

Pairs = set[tuple[int, str]]


@contextmanager
def blast_library() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        library = write_fasta(Path(folder) / "library", proteins())
        subprocess.check_output(["makeblastdb", "-dbtype", "prot", "-in", library])
        yield library


def blastp(library: Path, queries: list[str], columns: str, *options: str) -> list[list[str]]:
    """The columns of each hit. A sequence's name is "s" and its position."""
    output = subprocess.check_output(
        [
            *("blastp", "-num_threads", str(CORES), "-db", str(library), "-outfmt", f"6 {columns}"),
            *("-query", str(write_fasta(library.with_name("queries"), queries)), *options),
        ],
        text=True,
    )
    return [line.split() for line in output.splitlines()]


def blastp_pairs(library: Path, queries: list[str]) -> tuple[float, Pairs]:
    """The seconds that the search took, and its pairs of a query's position and a target's id."""
    started = time.perf_counter()
    hits = blastp(library, queries, "qseqid sseqid", "-evalue", str(THRESHOLD))
    taken = time.perf_counter() - started
    ids = re.findall(
        r"(?m)^>(\S+)", gzip.decompress((EXAMPLES / "DB.fasta.gz").read_bytes()).decode()
    )
    return taken, {(int(query[1:]), ids[int(target[1:])]) for query, target in hits}


def akin_pairs(queries: list[str]) -> tuple[float, Pairs]:
    """The same, by a join."""
    database = Database()
    database.connection.execute(
        "CREATE TEMPORARY TABLE queries AS SELECT number - 1 AS number, letters::aa_seq AS sequence"
        " FROM unnest(%s::text[]) WITH ORDINALITY given (letters, number)",
        (queries,),
    )
    database.run("ANALYZE queries")
    join = (
        "SELECT q.number, p.id FROM queries q JOIN proteins p"
        f" ON sw_evalue(q.sequence, p.sequence, {sum(map(len, proteins()))}) <= {THRESHOLD}"
    )
    started = time.perf_counter()
    hits = database.rows(join)
    return time.perf_counter() - started, set(hits)


def homologs() -> None:
    examples = read_fasta(EXAMPLES / "QUERY.fasta.gz")
    rng = random.Random(0)
    counts = []
    with blast_library() as library:
        heading(f"Homologs at E ≤ {THRESHOLD}")
        for first in range(0, len(examples), QUERIES):
            queries = examples[first : first + QUERIES]
            label = f"queries {first + 1} to {first + len(queries)}"
            taken, found = akin_pairs(queries)
            peer_taken, expected = blastp_pairs(library, queries)
            row(label, "s", taken, "blastp", peer_taken)
            reversed_hits = akin_pairs([query[::-1] for query in queries])[1]
            shuffled_hits = akin_pairs(["".join(rng.sample(q, len(q))) for q in queries])[1]
            counts.append(
                f"| {label} | {len(found):,} | {len(expected):,}"
                f" | {len(found & expected) / len(expected):.1%}"
                f" | {len(reversed_hits)} | {len(shuffled_hits)} |"
            )
    print("\n| Pairs | Akin's | blastp's | Of blastp's, found | Reversed | Shuffled |")
    print("|---|--:|--:|--:|--:|--:|", *counts, sep="\n")


def evalues() -> None:
    targets = proteins()
    residues = sum(map(len, targets))
    queries = read_fasta(EXAMPLES / "QUERY.fasta.gz")[:100]
    with blast_library() as library:
        corrected = blastp(library, queries, "qseqid sseqid evalue", "-max_hsps", "1")
        plain = blastp(library, queries, "score qlen slen evalue", "-comp_based_stats", "0")
    database = Database()

    def print_spread(label: str, query: str, *parameters: object) -> None:
        ratios = [ratio for (ratio,) in database.rows(query, *parameters)]
        spread = " | ".join(f"{ratio:.2g}" for ratio in np.percentile(ratios, [1, 10, 50, 90, 99]))
        print(f"| {label} | {len(ratios):,} | {spread} |")

    print("\n### E-values over blastp's\n")
    print("| Hits | Count | 1st percentile | 10th | Median | 90th | 99th |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for label, smallest in (("E from 10⁻¹⁰ to 10", 1e-10), ("all", 1e-170)):
        print_spread(
            f"`sw_evalue`, {label}",
            "SELECT sw_evalue(query::aa_seq, target::aa_seq, %s) / e"
            " FROM unnest(%s::text[], %s::text[], %s::float8[]) hits (query, target, e)"
            " WHERE e > %s",
            residues,
            [queries[int(hit[0][1:])] for hit in corrected],
            [targets[int(hit[1][1:])] for hit in corrected],
            [hit[2] for hit in corrected],
            smallest,
        )
    for label, length, smallest in (
        ("with `target_length`", "slen", 1e-170),
        ("without, E from 10⁻¹⁰ to 10", "0", 1e-10),
        ("without, all", "0", 1e-170),
    ):
        print_spread(
            f"`evalue` {label}",
            f"SELECT evalue(score, qlen, %s, 'aa', target_length => {length}) / e"
            " FROM unnest(%s::int[], %s::int[], %s::int[], %s::float8[])"
            " hits (score, qlen, slen, e) WHERE e > %s",
            residues,
            *map(list, zip(*plain, strict=True)),
            smallest,
        )
