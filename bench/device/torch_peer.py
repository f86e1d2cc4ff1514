"""Usage: torch_peer.py DEVICE ROWS

PyTorch on the jobs of run.sh, with its data on the device already. It prints rows of that table.
"""

import sys
import time
from collections.abc import Callable

import torch

DIMS = 768


def main() -> None:
    device, rows = torch.device(sys.argv[1]), int(sys.argv[2])
    vectors = torch.rand(rows, DIMS, device=device) - 0.5
    half_squares = vectors.square().sum(dim=1) / 2
    torch.set_float32_matmul_precision("high")  # tensor cores, and so not exact

    def nearest(queries: torch.Tensor) -> torch.Tensor:
        return (
            torch.addmm(half_squares, queries, vectors.T, alpha=-1).topk(10, largest=False).indices
        )

    def join() -> torch.Tensor:
        return torch.cat([nearest(part) for part in (vectors[: rows // 100] / 2).split(1000)])

    def kmeans() -> torch.Tensor:
        points = vectors[: rows // 10]
        centroids = points[:256]
        for _ in range(25):
            halves = centroids.square().sum(dim=1) / 2
            labels = torch.addmm(halves, points, centroids.T, alpha=-1).argmin(dim=1)
            counts = labels.bincount(minlength=256).clamp(min=1)
            centroids = torch.zeros_like(centroids).index_add_(0, labels, points) / counts[:, None]
        return centroids

    def report(name: str, job: Callable[[], torch.Tensor]) -> None:
        times = []
        for _ in range(3):
            started = time.perf_counter()
            job().cpu()
            times.append(time.perf_counter() - started)
        print(f"| {name} | PyTorch on {device} | {min(times) * 1000:.3f} ms |")

    report("top-10", lambda: nearest(vectors[:1] / 2))
    report("top-10 join", join)
    report("k-means, k = 256", kmeans)


if __name__ == "__main__":
    main()
