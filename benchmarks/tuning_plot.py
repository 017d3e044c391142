"""Draws how `auto` found its settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from timed import Timeline


@dataclass(frozen=True)
class Outcome:
    """A job on `auto`, beside the best cell of its grid."""

    auto: Timeline
    best_batch_size: int
    best_concurrency: int
    best_rate: float


def draw(outcomes: Mapping[str, Outcome], path: Path) -> None:
    figure = Figure(figsize=(9, 0.8 + 1.25 * len(outcomes)), layout="constrained")
    rows = figure.subplots(len(outcomes), 3, sharex=True, squeeze=False)
    for row, (title, outcome) in zip(rows, outcomes.items(), strict=True):
        shares = [(time, 100 * rate / outcome.best_rate) for time, rate in outcome.auto.rates(seconds=1)]
        panels = [
            (outcome.auto.batch_sizes, outcome.best_batch_size),
            (outcome.auto.concurrencies, outcome.best_concurrency),
            (shares, 100),
        ]
        for axes, (series, best) in zip(row, panels, strict=True):
            times, values = [time for time, _ in series], [value for _, value in series]
            axes.plot([0, *times], values[:1] + values or [0], drawstyle="steps-pre", linewidth=1.3, label="auto")
            axes.axhline(best, color="gray", linestyle="--", linewidth=1, label="the best fixed cell")
            axes.set_ylim(0, 1.15 * max([best, *values]))
            axes.spines[["top", "right"]].set_visible(False)
            axes.tick_params(labelsize=8)
        row[0].set_ylabel(title, rotation=0, horizontalalignment="right", verticalalignment="center", fontsize=9)
    for top, bottom, title in zip(
        rows[0], rows[-1], ["Batch size", "Concurrency", "Rows/s, % of the best"], strict=True
    ):
        top.set_title(title, fontsize=10)
        bottom.set_xlabel("seconds", fontsize=9)
    figure.legend(*rows[0][0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)
