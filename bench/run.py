"""The benchmarks. The arguments name the parts to run; none runs them all."""

import sys
from importlib.metadata import version
from pathlib import Path

import datasets
import sequences
import vectors
from database import Database

PARTS = {
    "fashion": lambda: vectors.compare(datasets.fashion_mnist()),
    "text": lambda: vectors.compare(datasets.wordnet(Path("build/data"))),
    "small": vectors.small,
    "large": vectors.large,
    "proteins": sequences.search,
    "pairs": sequences.pairs,
    "long": sequences.long_pairs,
    "evalues": sequences.evalues,
}


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"Unknown part {unknown.pop()}. The parts are: {' '.join(PARTS)}")
    database = Database()
    database.run("CREATE EXTENSION IF NOT EXISTS akin; CREATE EXTENSION IF NOT EXISTS vector")
    ((setup,),) = database.rows(
        "SELECT concat('PostgreSQL ', current_setting('server_version'), ', pgvector ', extversion,"
        " ', ', name, ', ', capability) FROM pg_extension, akin_devices"
        " WHERE extname = 'vector' AND state = 'ready' LIMIT 1"
    )
    print(
        setup,
        *(f"{peer} {version(peer)}" for peer in ("faiss-cpu", "parasail", "pyopal")),
        sep=", ",
    )
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()


if __name__ == "__main__":
    main()
