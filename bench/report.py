"""Timing, and the Markdown table that the benchmark prints."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

Query = TypeVar("Query")
Result = TypeVar("Result")

ROUNDS = 3
SECONDS_A_ROUND = 1.0
WARM_UP = 3
LONG_SECONDS = 5.0


def sampler(
    search: Callable[[Query], object], queries: Sequence[Query]
) -> Callable[[float], list[float]]:
    """A function that runs the queries in turn for one round, and returns each one's time in ms."""

    def sample(seconds: float) -> list[float]:
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while len(times) < 2 * WARM_UP or time.perf_counter() < deadline:
            started = time.perf_counter()
            search(queries[len(times) % len(queries)])
            times.append((time.perf_counter() - started) * 1000)
        return times[WARM_UP:]

    return sample


def medians(
    *samplers: Callable[[float], list[float]], seconds: float = SECONDS_A_ROUND
) -> list[float]:
    """The contenders take turns, so that a change in the machine's load falls on all of them."""
    times: list[list[float]] = [[] for _ in samplers]
    for _ in range(ROUNDS):
        for of_one, sample in zip(times, samplers, strict=True):
            of_one += sample(seconds)
    return [statistics.median(of_one) for of_one in times]


def best_of(work: Callable[[], Result]) -> tuple[float, Result]:
    """The least seconds of a few runs, or of one if it is long, and its result."""
    times: list[float] = []
    while True:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
        if len(times) == ROUNDS or sum(times) > LONG_SECONDS:
            return min(times), result


def heading(title: str) -> None:
    print(f"\n### {title}\n\n| Measure | Akin | Beside | | Ratio |\n|---|--:|---|--:|--:|")


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def row(measure: str, unit: str, akin: float, peer_name: str, peer: float) -> None:
    """A ratio above 1 is in Akin's favour."""
    cells = [measure, f"{figure(akin)} {unit}", peer_name, f"{figure(peer)} {unit}"]
    ratio = akin / peer if unit == "GCUPS" else peer / akin if akin else float("inf")
    print(f"| {' | '.join(cells)} | {figure(ratio)}× |", flush=True)
