"""The benchmark's vectors: Fashion-MNIST, sentence embeddings and synthetic rows."""

import gzip
import subprocess
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

QUERIES = 1000
DRAW_ROWS = 1000  # derived rows that share a seed
FASHION = Path("/usr/share/datasets/fashion-mnist")
CACHE = Path("build/data")


@dataclass(frozen=True)
class Dataset:
    """Rows to search, queries that are not among them, and the operator to search by."""

    name: str
    rows: Matrix
    queries: Matrix
    operator: str


def fashion_mnist() -> Dataset:
    def images(name: str) -> Matrix:
        pixels = np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=16)
        return pixels.reshape(-1, 784).astype(np.float32)

    queries = images("t10k-images-idx3-ubyte.gz")[:QUERIES]
    return Dataset("Fashion-MNIST", images("train-images-idx3-ubyte.gz"), queries, "<->")


def shifted_fashion_mnist() -> Dataset:
    """Ten times the rows: each image, moved by up to two pixels in ten ways."""
    data = fashion_mnist()
    images = data.rows.reshape(-1, 28, 28)
    shifts = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1)] + [(0, 2)]
    rows = np.concatenate([np.roll(images, shift, (1, 2)) for shift in shifts]).reshape(-1, 784)
    return Dataset("shifted Fashion-MNIST", rows, data.queries, data.operator)


def _embedded(name: str, model: str, passages: int) -> Dataset:
    """Short questions against WordNet's definitions, as unit vectors. They are embedded once."""
    path = CACHE / f"wordnet-{model}.npz"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        # conda-forge has a PyTorch that does not bring gigabytes of CUDA with it.
        install = ["scripts/conda-env.sh", "embedding", "pytorch-cpu", "sentence-transformers"]
        prefix = subprocess.run(install, check=True, stdout=subprocess.PIPE, text=True).stdout
        embed = [f"{prefix.strip()}/bin/python", "-IB", "bench/embed.py"]
        subprocess.run([*embed, model, str(passages), str(path)], check=True)
    arrays = np.load(path)
    return Dataset(name, arrays["rows"], arrays["queries"], "<=>")


@cache
def minilm() -> Dataset:
    return _embedded("MiniLM", "all-MiniLM-L6-v2", 117_659)


@cache
def mpnet() -> Dataset:
    """It takes eight times as long for each passage, so it has a quarter of them."""
    return _embedded("MPNet", "all-mpnet-base-v2", 30_000)


def resized(data: Dataset, rows: int) -> Dataset:
    return replace(data, rows=extended(data, 0, rows))


def extended(data: Dataset, first: int, last: int) -> Matrix:
    """A range of an endless table of unit vectors, the same on every call.

    It starts with the real rows, shuffled. Each later row is a + (b - c) / 2 for three real rows
    drawn at random, at unit length. That keeps the principal axes, and puts the rows that share an
    `a` at a cosine of about 0.7, much as real texts are to their nearest neighbours.
    """
    real = len(data.rows)
    parts = [data.rows[np.random.default_rng(0).permutation(real)[first:last]]]
    for start in range(max(first, real) // DRAW_ROWS * DRAW_ROWS, last, DRAW_ROWS):
        picks = np.random.default_rng(start).integers(real, size=(3, DRAW_ROWS))
        a, b, c = data.rows[picks[:, max(first, real, start) - start : last - start]]
        rows = a + (b - c) / 2
        parts.append(rows / np.linalg.norm(rows, axis=1, keepdims=True))
    return np.concatenate(parts)


def gaussian(rows: int, dims: int) -> Dataset:
    """Isotropic noise, which has no structure for a bound to exploit."""
    rng = np.random.default_rng(0)
    queries = rng.standard_normal((QUERIES, dims), np.float32)
    return Dataset("Gaussian", rng.standard_normal((rows, dims), np.float32), queries, "<->")


def clusters(rows: int) -> Dataset:
    """A thousand Gaussians in 128 dimensions, each as wide as their centres are spread.

    Variance falls off over the axes as a power law, as it does in embeddings.
    """
    rng = np.random.default_rng(0)
    spectrum = np.arange(1, 129, dtype=np.float32) ** -0.5
    centres = rng.standard_normal((1000, 128), np.float32)
    points = rng.standard_normal((rows + QUERIES, 128), np.float32)
    points += centres[rng.integers(len(centres), size=len(points))]
    rotation = np.linalg.qr(rng.standard_normal((128, 128)))[0].astype(np.float32)
    points = (points * spectrum) @ rotation
    return Dataset("Overlapping clusters", points[QUERIES:], points[:QUERIES], "<->")


def plane(rows: int) -> Dataset:
    """Points like places on a map: 300 towns of very different sizes, and a tenth scattered."""
    rng = np.random.default_rng(0)
    sizes = rng.lognormal(0, 1, 300)
    towns = rng.choice(len(sizes), rows + QUERIES, p=sizes / sizes.sum())
    spread = 3 * np.sqrt(sizes)[towns, None] * rng.standard_normal((len(towns), 2))
    points = rng.uniform(0, 1000, (len(sizes), 2))[towns] + spread
    points[::10] = rng.uniform(0, 1000, points[::10].shape)
    values = points.astype(np.float32)
    return Dataset("2-D points", values[QUERIES:], values[:QUERIES], "<->")
