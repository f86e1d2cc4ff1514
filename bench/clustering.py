"""k-means, DBSCAN and distance matrices through SQL, beside libraries with the data in memory."""

from functools import partial

import faiss
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, KMeans
from superkmeans import SuperKMeans

from database import Database
from datasets import Dataset, Matrix
from report import best_of, figure, heading, row

ITERATIONS = 25
MIN_POINTS = 5
#: Past this many rows times k times dimensions, scikit-learn's k-means++ takes minutes.
LARGEST_SEEDING = 5e10


def inertia(rows: Matrix, centroids: Matrix) -> float:
    flat = faiss.IndexFlatL2(rows.shape[1])
    flat.add(np.ascontiguousarray(centroids, np.float32))
    total = 0.0
    for part in np.array_split(rows, len(rows) // 20_000 + 1):
        gaps = part - centroids[flat.search(part, 1)[1][:, 0]]
        total += float(np.square(gaps, dtype=np.float64).sum())
    return total


def by_faiss(rows: Matrix, k: int) -> Matrix:
    model = faiss.Kmeans(
        rows.shape[1],
        k,
        niter=ITERATIONS,
        min_points_per_centroid=1,
        max_points_per_centroid=2**30 // k,
    )
    model.train(rows)
    return np.asarray(model.centroids)


def by_sklearn(rows: Matrix, k: int, init: str) -> Matrix:
    model = KMeans(k, init=init, n_init=1, max_iter=ITERATIONS, tol=0, random_state=0)
    return np.asarray(model.fit(rows).cluster_centers_)


def by_superkmeans(rows: Matrix, k: int) -> Matrix:
    model = SuperKMeans(
        k,
        rows.shape[1],
        hierarchical=False,
        iters=ITERATIONS,
        sampling_fraction=1.0,
        max_points_per_cluster=len(rows),
        early_termination=False,
    )
    return np.asarray(model.train(rows))


def kmeans(data: Dataset, ks: tuple[int, ...]) -> None:
    rows = data.rows
    print(f"\n### k-means of {data.name}, {len(rows):,} × {rows.shape[1]}\n")
    print("| k | Akin | Beside | | Ratio | Akin's inertia |\n|--:|--:|---|--:|--:|--:|")
    database = Database()
    database.create("items", "vec", rows)
    for k in ks:
        options = f'{{"max_iterations": {ITERATIONS}, "tolerance": 0}}'
        query = f"SELECT vec_send(unnest(kmeans(v, {k}, '{options}'))) FROM items"
        seconds, found = best_of(partial(database.rows, query))
        ours = inertia(
            rows, np.array([np.frombuffer(v, ">f4", offset=4) for (v,) in found], np.float32)
        )
        peers = {
            "FAISS": partial(by_faiss, rows, k),
            "scikit-learn": partial(by_sklearn, rows, k, "random"),
        }
        if rows.size * k <= LARGEST_SEEDING:
            peers["scikit-learn, k-means++"] = partial(by_sklearn, rows, k, "k-means++")
        if rows.shape[1] > 2:
            peers["SuperKMeans"] = partial(by_superkmeans, rows, k)
        for name, peer in peers.items():
            theirs, centroids = best_of(peer)
            print(
                f"| {k:,} | {figure(seconds)} s | {name} | {figure(theirs)} s"
                f" | {figure(theirs / seconds)}×"
                f" | {ours / inertia(rows, centroids) - 1:+.2%} |",
                flush=True,
            )
    database.run("DROP TABLE items")


def dbscan(cases: list[tuple[Dataset, int, float]]) -> None:
    """Each case is the data, how many of its rows to take, and eps."""
    heading("DBSCAN")
    database = Database()
    for data, count, eps in cases:
        rows = data.rows[:count]
        database.create("items", "vec", rows)
        metric = "l2" if data.operator == "<->" else "cosine"
        call = f"dbscan(v, {eps}, {MIN_POINTS}, '{metric}') OVER ()"
        query = f"SELECT id, coalesce({call}, 0) AS label FROM items"
        seconds, _ = best_of(partial(database.rows, f"SELECT max(label) FROM ({query}) labels"))
        # Between unit vectors, scikit-learn is far faster by the Euclidean distance.
        model = DBSCAN(
            eps if metric == "l2" else (2 * eps) ** 0.5, min_samples=MIN_POINTS, n_jobs=-1
        )
        theirs, _ = best_of(partial(model.fit, rows))

        labels = np.array(sorted(database.rows(query)))[:, 1]
        cores = model.core_sample_indices_
        pairs = set(zip(labels[cores], model.labels_[cores], strict=True))
        if ((labels == 0) != (model.labels_ < 0)).any() or not len(
            pairs
        ) == labels.max() == model.labels_.max() + 1:
            raise RuntimeError(f"DBSCAN of {data.name} differs from scikit-learn's")
        row(f"{data.name}, {len(rows):,} rows, eps {eps}", "s", seconds, "scikit-learn", theirs)
    database.run("DROP TABLE items")


def matrices(cases: list[tuple[Dataset, int]]) -> None:
    """Each case is the data, and the side of a matrix between two sets of its rows."""
    heading("Distance matrices")
    database = Database()
    for data, side in cases:
        a, b = data.rows[:side], data.rows[side : 2 * side]
        database.create("a", "vec", a)
        database.create("b", "vec", b)
        ours, peers = ("l2", "euclidean") if data.operator == "<->" else ("cosine", "cosine")
        query = (
            "SELECT (distance_matrix(ARRAY(SELECT v FROM a), ARRAY(SELECT v FROM b),"
            f" '{ours}'))[{side}:{side}]"
        )
        seconds, found = best_of(partial(database.rows, query))
        theirs, expected = best_of(partial(cdist, a, b, peers))
        np.testing.assert_allclose(found[0][0][0], expected[-1], rtol=1e-6, atol=1e-7)
        row(
            f"{data.name}, {side:,} × {side:,}",
            "ms",
            seconds * 1000,
            "SciPy's cdist",
            theirs * 1000,
        )
    database.run("DROP TABLE a, b")
