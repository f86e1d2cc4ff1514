"""The charts of docs/benchmarks.md."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

# For each contender, points of recall and queries a second.
Curves = dict[str, list[tuple[float, float]]]


def recall_against_speed(panels: dict[str, Curves], path: Path) -> None:
    chart = Figure(figsize=(4.4 * len(panels), 3.4), layout="constrained")
    axes = chart.subplots(1, len(panels), squeeze=False)[0]
    for panel, (title, curves) in zip(axes, panels.items(), strict=True):
        for name, points in curves.items():
            panel.plot(*zip(*points, strict=True), marker="o", label=name)
        panel.set(title=title, xlabel="recall of the top 10", yscale="log")
        panel.grid(alpha=0.3)
    axes[0].set_ylabel("queries a second, one client")
    axes[0].legend()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "akin"}):
        chart.savefig(path, metadata={"Date": None})
