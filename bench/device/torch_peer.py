"""Usage: torch_peer.py DEVICE ROWS QUERIES PART... <POOL

PyTorch on the jobs of run.sh, with its data on the device already. It prints rows of that table.
Its vectors are drawn from the pool of vectors.sql, given as lines of "level|topics|vector". It
computes in TF32 and in fp16, and so, unlike Akin, is not exact.
"""

import json
import sys
import time
from collections.abc import Callable, Iterable

import torch
from torch import Tensor

NARROWEST_TOPICS = 32768
# The most scores at once. Blocks of this size keep a GPU busy, and fit beside ten million rows.
BLOCK_SCORES = 1 << 30


class Pool:
    def __init__(self, lines: Iterable[str], device: torch.device) -> None:
        levels: dict[tuple[int, int], list[list[float]]] = {}
        for line in lines:
            level, topics, vector = line.split("|")
            levels.setdefault((int(level), int(topics)), []).append(json.loads(vector))
        self.device = device
        self.topics = []  # the vector of each topic, for each level that has them
        self.noise = []
        for (_, count), values in levels.items():
            vectors = torch.tensor(values, device=device)
            if count == 0:
                self.noise.append(vectors)
            else:
                self.topics.append(vectors if count == len(vectors) else self.pick(vectors, count))

    def pick(self, vectors: Tensor, count: int) -> Tensor:
        return vectors[torch.randint(len(vectors), (count,), device=self.device)]

    def generate(self, count: int) -> Tensor:
        rows = torch.empty(count, self.noise[0].shape[1], device=self.device)
        for block in rows.split(100_000):
            narrowest = torch.randint(NARROWEST_TOPICS, (len(block),), device=self.device)
            terms = [level[narrowest * len(level) // NARROWEST_TOPICS] for level in self.topics]
            terms += [self.pick(level, len(block)) for level in self.noise]
            block.copy_(torch.nn.functional.normalize(sum(terms)))
        return rows


def blocks(queries: Tensor, rows: Tensor) -> Iterable[Tensor]:
    """Their products, for some queries at a time."""
    return (block @ rows.T for block in queries.split(max(1, BLOCK_SCORES // len(rows))))


def nearest(queries: Tensor, rows: Tensor) -> Tensor:
    """The vectors have unit length, so their products rank them by L2 and by cosine."""
    return torch.cat([scores.topk(10).indices for scores in blocks(queries, rows)])


def kmeans(points: Tensor, k: int) -> Tensor:
    """It starts from the first rows, whereas Akin's time includes k-means++."""
    centroids = points[:k]
    for _ in range(25):
        halves = centroids.square().sum(dim=1) / 2
        labels = torch.addmm(halves, points, centroids.T, alpha=-1).argmin(dim=1)
        counts = labels.bincount(minlength=len(centroids)).clamp(min=1)
        centroids = torch.zeros_like(centroids).index_add_(0, labels, points) / counts[:, None]
    return centroids


def count_neighbours(points: Tensor) -> Tensor:
    return torch.cat([(scores >= 0.55).sum(dim=1) for scores in blocks(points, points)])


def report(name: str, job: Callable[..., Tensor], data: Tensor, *others: Tensor | int) -> None:
    """Prints the median time of 0.3 s of runs, each of which brings its result to the host."""
    times: list[float] = []
    arguments = (data, *others)
    job(*(each[:20_000] if isinstance(each, Tensor) else each for each in arguments)).cpu()
    while sum(times) < 0.3:
        started = time.perf_counter()
        job(*arguments).cpu()
        times.append(time.perf_counter() - started)
    precision = "fp32" if not data.is_cuda else "fp16" if data.dtype == torch.half else "TF32"
    median = sorted(times)[(len(times) - 1) // 2]
    print(f"| {name} | PyTorch, {precision} | {median * 1000:.3f} ms |")


def main() -> None:
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")
    pool = Pool(sys.stdin, torch.device(sys.argv[1]))
    rows, queries = pool.generate(int(sys.argv[2])), pool.generate(int(sys.argv[3]))
    parts = sys.argv[4:]

    # On a CPU, fp16 is emulated.
    for dtype in (torch.float, torch.half) if rows.is_cuda else (torch.float,):
        stored, asked = rows.to(dtype), queries.to(dtype)
        if "search" in parts:
            report("top-10, one query", nearest, asked[:1], stored)
            report("top-10, a batch of 32 queries", nearest, asked[:32], stored)
        if "join" in parts:
            for count in (len(asked) // 10, len(asked)):
                report(f"top-10 join of {count} queries", nearest, asked[:count], stored)
    if "kmeans" in parts:
        for points, k in ((queries, 256), (rows, 1024)):
            report(f"k-means of {len(points)} rows, k = {k}, 25 steps", kmeans, points, k)
    if "dbscan" in parts:
        report(f"DBSCAN of {len(queries)} rows, only its counts", count_neighbours, queries)


if __name__ == "__main__":
    main()
