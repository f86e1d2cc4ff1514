"""The benchmarks. The arguments name the parts to run; none runs them all."""

import sys
from importlib.metadata import version

import clustering
import datasets
import functions
import hard_queries
import joins
import libraries
import recall
import scale
import sequences
import shards
import significance
import sweeps
import upkeep
import vectors
from database import Database
from text_table import text


def run_joins() -> None:
    for data in (datasets.fashion_mnist, text, datasets.shifted_fashion_mnist):
        joins.compare(data())


def run_kmeans(ks: tuple[int, ...]) -> None:
    for data in (
        datasets.fashion_mnist(),
        text(),
        datasets.plane(100_000),
        datasets.plane(1_000_000),
    ):
        clustering.kmeans(data, ks)


def run_dbscan() -> None:
    fashion = datasets.fashion_mnist()
    clustering.dbscan(
        [
            (fashion, 6000, 900.5),
            (fashion, 60_000, 900.5),
            (text(), 30_000, 0.3),
            (datasets.plane(100_000), 100_000, 1.5),
            (datasets.plane(1_000_000), 1_000_000, 0.5),
        ]
    )


def run_matrices() -> None:
    sets = (datasets.fashion_mnist(), text(), datasets.plane(20_000))
    clustering.matrices([(data, side) for data in sets for side in (500, 5000)])


PARTS = {
    "fashion": lambda: vectors.compare(datasets.fashion_mnist()),
    "text": lambda: vectors.compare(text()),
    "small": vectors.small,
    "large": vectors.large,
    **libraries.PARTS,
    "recall-text": lambda: recall.compare(text()),
    "recall-fashion": lambda: recall.compare(datasets.fashion_mnist()),
    "recall-clusters": lambda: recall.compare(datasets.clusters(1_000_000)),
    "hard-queries": hard_queries.run,
    "growth": recall.growth,
    "sweeps": sweeps.search,
    "inserts": sweeps.inserts,
    **upkeep.PARTS,
    **scale.PARTS,
    "functions": functions.beside_pgvector,
    "loading": functions.loading,
    "bystanders": functions.bystanders,
    "shards": shards.compare,
    "joins": run_joins,
    "kmeans": lambda: run_kmeans((8, 256)),
    "kmeans-4096": lambda: run_kmeans((4096,)),
    "kmeans-large": lambda: clustering.kmeans(datasets.shifted_fashion_mnist(), (256,)),
    "dbscan": run_dbscan,
    "matrices": run_matrices,
    "proteins": sequences.search,
    "pairs": sequences.pairs,
    "long": sequences.long_pairs,
    "homologs": significance.homologs,
    "evalues": significance.evalues,
}
GROUPS = {
    group: [part for part in PARTS if part.startswith(f"{group}-")]
    for group in ("libraries", "recall", "upkeep", "scale")
}


def main() -> None:
    parts = [part for name in sys.argv[1:] or PARTS for part in GROUPS.get(name, [name])]
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"Unknown part {unknown.pop()}. The parts are: {' '.join([*GROUPS, *PARTS])}")
    database = Database()
    database.run("CREATE EXTENSION IF NOT EXISTS akin")
    if database.has_pgvector():  # the groups also run without it
        database.run("CREATE EXTENSION IF NOT EXISTS vector")
    ((setup,),) = database.rows(
        "SELECT concat_ws(', ', 'PostgreSQL ' || current_setting('server_version'),"
        " (SELECT 'pgvector ' || extversion FROM pg_extension WHERE extname = 'vector'),"
        " name, capability) FROM akin_devices WHERE state = 'ready' LIMIT 1"
    )
    peers = (
        "faiss-cpu",
        "rabitqlib",
        "scann",
        "scikit-learn",
        "scipy",
        "superkmeans",
        "parasail",
        "pyopal",
    )
    print(setup, *(f"{peer} {version(peer)}" for peer in peers), sep=", ")
    for part in parts:
        PARTS[part]()


if __name__ == "__main__":
    main()
