"""Alignment beside parasail, pyopal, ssearch36 and the scalar reference."""

import gzip
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path

import parasail
import pyopal

from database import Database
from report import heading, row
from vectors import peak_mb

EXAMPLES = Path("/usr/share/doc/mmseqs2/example-data")
GENOMES = Path("/usr/share/doc/ragout/examples/S.Aureus/references")
CORES = len(os.sched_getaffinity(0))
# The peers count a gap's first residue in its opening cost.
PROTEIN = (12, 1, parasail.Matrix("/usr/share/ncbi/data/BLOSUM62"))
DNA = (7, 2, parasail.matrix_create("ACGT", 2, -3))
TOP = "SELECT sw_score(%s::aa_seq, sequence) AS score FROM {} ORDER BY score DESC LIMIT {}"


def read_fasta(path: Path) -> list[str]:
    records = ("\n" + gzip.decompress(path.read_bytes()).decode()).split("\n>")[1:]
    return ["".join(record.split("\n")[1:]) for record in records]


def write_fasta(path: Path, sequences: list[str]) -> Path:
    path.write_text("".join(f">s{i}\n{sequence}\n" for i, sequence in enumerate(sequences)))
    return path


def seconds(work: Callable[[], object], runs: int = 3) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(runs))


@cache
def proteins() -> list[str]:
    """Also loads them, into a table with an index and one without."""
    for table in ("proteins", "bare_proteins"):
        load = ["akin-load", "-q", "--create", "--alphabet=aa", "--table", table]
        subprocess.run([*load, EXAMPLES / "DB.fasta.gz"], check=True)
    database = Database()
    database.run("CREATE INDEX ON proteins USING akin (sequence)")
    database.run("VACUUM (FREEZE, ANALYZE) proteins, bare_proteins")
    return read_fasta(EXAMPLES / "DB.fasta.gz")


def query_of(length: int) -> str:
    """The start of the shortest example query that is long enough, or of the longest two."""
    queries = sorted(read_fasta(EXAMPLES / "QUERY.fasta.gz"), key=len)
    return next((q for q in queries if len(q) >= length), queries[-1] + queries[-2])[:length]


def parasail_scores(query: str, targets: list[str]) -> list[int]:
    profile = parasail.profile_create_sat(query, PROTEIN[2])
    return [parasail.sw_striped_profile_sat(profile, t, *PROTEIN[:2]).score for t in targets]


def search() -> None:
    targets = proteins()
    residues = sum(map(len, targets))
    heading(f"Protein search, {len(targets):,} sequences of {residues:,} residues")
    database = Database()
    opal = pyopal.Database(targets)
    folder = tempfile.TemporaryDirectory()
    library = write_fasta(Path(folder.name) / "library", targets)
    for length in (50, 150, 500, 1500, 5000):
        query = query_of(length)
        expected = sorted(parasail_scores(query, targets), reverse=True)
        for table in ("proteins", "bare_proteins"):
            if [score for (score,) in database.rows(TOP.format(table, "ALL"), query)] != expected:
                raise RuntimeError("the scores differ from parasail's")

        def gcups(work: Callable[[], object], runs: int, cells: int = length * residues) -> float:
            return cells / seconds(work, runs) / 1e9

        indexed, bare = (
            gcups(partial(database.rows, TOP.format(table, 10), query), 9)
            for table in ("proteins", "bare_proteins")
        )
        ssearch = [
            *f"ssearch36 -q -p -T{CORES} -s BP62 -f -11 -g -1 -b10 -d0 -z -1".split(),
            write_fasta(Path(folder.name) / "query", [query]),
            library,
        ]
        peers = {
            "parasail": CORES * gcups(partial(parasail_scores, query, targets), 3),
            "ssearch36": gcups(partial(subprocess.check_output, ssearch), 3),
        }
        align = partial(
            pyopal.align, query, opal, "BLOSUM62", gap_open=12, gap_extend=1, threads=CORES
        )
        for name, peer in (
            max(peers.items(), key=lambda item: item[1]),
            ("pyopal", gcups(partial(drain, align), 3)),
        ):
            row(f"query of {length:,}", "GCUPS", indexed, name, peer)
        row(f"query of {length:,}, no index", "GCUPS", bare, "indexed", indexed)
    folder.cleanup()


def drain(results: Callable[[], Iterable[object]]) -> None:
    list(results())


def mutated(sequence: str, letters: str, share: float, rng: random.Random) -> str:
    """With substitutions, insertions and deletions, at its own length."""
    changed = "".join(
        "".join(rng.choices(letters, k=rng.choice((1, 1, 1, 1, 0, 2))))
        if rng.random() < share
        else letter
        for letter in sequence
    )
    return (changed + sequence)[: len(sequence)]


def best_parasail(
    names: list[str], pairs: list[tuple[str, str]], scoring: tuple[object, ...]
) -> float:
    """Microseconds for each pair, by the fastest of these functions."""

    def run(name: str) -> None:
        for query, target in pairs:
            result = getattr(parasail, name)(query, target, *scoring)
            _ = result.cigar if "trace" in name else result.score

    return min(seconds(partial(run, name)) for name in names) * 1e6 / len(pairs)


def time_pairs(label: str, alphabet: str, pairs: list[tuple[str, str]]) -> None:
    database = Database()
    database.run(f"CREATE TEMPORARY TABLE pairs (a {alphabet}_seq, b {alphabet}_seq)")
    with database.connection.cursor().copy("COPY pairs FROM STDIN") as copy:
        for pair in pairs:
            copy.write_row(pair)
    database.run("ANALYZE pairs")
    scoring, call = (
        (PROTEIN, "(a, b)") if alphabet == "aa" else (DNA, "(a, b, strand => 'forward')")
    )
    if database.number(f"SELECT sum(sw_score{call}) FROM pairs") != sum(
        parasail.sw_scan_32(*pair, *scoring).score for pair in pairs
    ):
        raise RuntimeError("the scores differ from parasail's")

    def microseconds(select_list: str) -> float:
        return (
            seconds(partial(database.rows, f"SELECT {select_list} FROM pairs"), 5)
            * 1e6
            / len(pairs)
        )

    text = " ".join([alphabet, *(sequence for pair in pairs[:200] for sequence in pair)])
    scalar = subprocess.check_output(["akin-bench-reference"], input=text, text=True).split()
    single = microseconds(f"sum(sw_score{call})")
    traced = microseconds(f"sum((sw_align{call}).length)")
    peer = best_parasail(["sw_striped_16", "sw_scan_16"], pairs, scoring)
    row(f"{label}, score", "µs", single, "scalar", float(scalar[0]))
    row(f"{label}, score", "µs", single, "parasail", peer)
    row(f"{label}, traceback", "µs", traced, "scalar", float(scalar[1]))
    row(
        f"{label}, traceback",
        "µs",
        traced,
        "parasail",
        best_parasail(["sw_trace_striped_16", "sw_trace_scan_16"], pairs, scoring),
    )
    if len(pairs) >= 200:
        row(f"{label}, batched scores", "µs", microseconds(f"sw_score{call}"), "one by one", single)


def pairs() -> None:
    heading("Single pairs, half of them related")
    rng = random.Random(0)

    def sample(
        text: str, letters: str, length: int, count: int, share: float
    ) -> list[tuple[str, str]]:
        pieces = [text[at : at + length] for at in rng.sample(range(len(text) - length), 2 * count)]
        return [
            (a, mutated(a, letters, share, rng) if i % 2 else b)
            for i, (a, b) in enumerate(zip(pieces[:count], pieces[count:], strict=True))
        ]

    residues = "".join(proteins())
    for length, count in ((500, 1000), (1000, 400), (5000, 12), (10000, 4)):
        time_pairs(
            f"{length:,} residues",
            "aa",
            sample(residues, "ACDEFGHIKLMNPQRSTVWY", length, count, 0.5),
        )
    time_pairs(
        "150 bases", "nt", sample(read_fasta(GENOMES / "COL.fasta.gz")[0], "ACGT", 150, 20000, 0.05)
    )


def long_pairs() -> None:
    print("\n### Long pairs, both strands\n")
    print("| Call | Time | GCUPS | The backend's growth |\n|---|--:|--:|--:|")
    first, second = (read_fasta(GENOMES / f"{name}.fasta.gz")[0] for name in ("COL", "N315"))
    Database().connection.execute(
        "CREATE TABLE long AS SELECT left(a, 100000)::nt_seq a, left(b, 100000)::nt_seq b,"
        " substr(a, 2000000, 1000)::nt_seq gene, left(repeat(b, 36), 100000000)::nt_seq genome"
        " FROM (VALUES (%s, %s)) strains (a, b)",
        (first, second),
    )
    for label, call, cells in (
        ("`sw_score`, 100 kb × 100 kb", "sw_score(a, b)", 2e10),
        ("`sw_align`, 100 kb × 100 kb", "(sw_align(a, b)).score", 2e10),
        ("`sw_align`, 1 kb × 100 Mb", "(sw_align(gene, genome)).score", 2e11),
    ):
        database = Database()
        before = peak_mb(pid := database.number("SELECT pg_backend_pid()"))
        taken = database.run(f"SELECT {call} FROM long")
        growth = peak_mb(pid) - before
        print(f"| {label} | {taken:.2f} s | {cells / taken / 1e9:.0f} | {growth:.0f} MB |")
    database.run("DROP TABLE long")
