"""Draws each rival's CPU a row as a multiple of Sluice's."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from turns import Result


def draw(results: Sequence[Result], path: Path) -> None:
    rivals = [result for result in results if result.is_rival]
    figure = Figure(figsize=(9, 1 + 0.3 * len(rivals)), layout="constrained")
    axes = figure.subplots()
    labels = [f"{result.case}, batch {result.batch_size:,}: {result.beside}" for result in rivals]
    axes.bar_label(axes.barh(labels, [result.ratio for result in rivals], height=0.65), fmt="%.1fx", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xlabel("The rival's CPU a row over Sluice's (the line is 1x)")
    axes.margins(x=0.08, y=0.01)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100)
