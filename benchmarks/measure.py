"""How long to measure, and how to show the figures."""

import os
import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

type Table = list[dict[str, Any]]


@dataclass(frozen=True)
class Effort:
    runs: int
    run_seconds: float
    steady_seconds: float
    most_warm_seconds: float
    table_rows: int
    partition_rows: int
    tasks: int
    batches: Sequence[int] = ()  # in place of the batch sizes that a comparison has

    def slowed(self) -> Self:
        """Fewer and longer runs, for a server that answers few requests a second."""
        run, steady = 3 * self.run_seconds, 3 * self.steady_seconds
        return replace(self, runs=min(self.runs, 3), run_seconds=run, steady_seconds=steady)


FULL = Effort(
    runs=5,
    run_seconds=0.8,
    steady_seconds=2.5,
    most_warm_seconds=25,
    table_rows=2_000_000,
    partition_rows=100_000_000,
    tasks=30_000,
)
QUICK = Effort(
    runs=1,
    run_seconds=0.5,
    steady_seconds=0.5,
    most_warm_seconds=0.5,
    table_rows=200_000,
    partition_rows=10_000_000,
    tasks=500,
)


def with_spread(values: Sequence[float]) -> str:
    """The median, and half the range as a share of it."""
    median = statistics.median(values)
    return f"{median:,.0f} ±{(max(values) - min(values)) / 2 / median:.0%}"


def print_machine() -> None:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    print(f"{len(os.sched_getaffinity(0))} cores of {processor}; load average {os.getloadavg()[0]:.1f} at the start.")


def print_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """As Markdown, each row as soon as it is measured."""
    table = []
    print("|", " | ".join(heading), "|")
    print("|---" * len(heading) + "|", flush=True)
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
        table.append(dict(zip(heading, row, strict=True)))
    return table
