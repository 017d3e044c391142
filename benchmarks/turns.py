"""Contenders take turns, so that a noisy minute costs them all alike."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import median

from measure import Effort, with_spread
from processes import Run

type Contender = Callable[[float], Run]  # scores about so many rows

HEADING = [
    "Case",
    "Batch",
    "Beside",
    "Sluice CPU ns/row",
    "Its CPU ns/row",
    "Ratio",
    "Sluice rows/s",
    "Its rows/s",
]


@dataclass(frozen=True)
class Result:
    """The ratio is a rival's CPU over ours, or ours over a yardstick's."""

    case: str
    batch_size: int
    beside: str
    is_rival: bool
    ours: list[Run]
    theirs: list[Run]

    @property
    def ratio(self) -> float:
        ours, theirs = (median(run.cpu_nanos for run in runs) for runs in (self.ours, self.theirs))
        return theirs / ours if self.is_rival else ours / theirs

    def cells(self) -> list[str]:
        sides = (self.ours, self.theirs)
        cpu = [with_spread([run.cpu_nanos for run in runs]) for runs in sides]
        rates = [f"{median(run.rate for run in runs):,.0f}" if runs[0].seconds else "" for runs in sides]
        return [self.case, f"{self.batch_size:,}", self.beside, *cpu, f"{self.ratio:.2f}x", *rates]


def warm_up(contender: Contender, effort: Effort) -> float:
    """Scores until the CPU a row has stopped falling, which takes akka longest. Gives the last run's rows a second."""
    last = contender(1000)
    best = math.inf
    spent = steady = 0.0
    while steady < effort.steady_seconds and spent < effort.most_warm_seconds:
        last = contender(min(10 * last.rows, last.rate * effort.run_seconds))
        spent += last.seconds
        steady += last.seconds
        # The CPU clock ticks in 10 ms, so a short run may read as free.
        if last.cpu_seconds >= 0.2 and last.cpu_nanos < 0.9 * best:
            best, steady = last.cpu_nanos, 0
    return last.rate


def take_turns(effort: Effort, contenders: Mapping[str, Contender]) -> dict[str, list[Run]]:
    rates = {name: warm_up(contender, effort) for name, contender in contenders.items()}
    runs: dict[str, list[Run]] = {name: [] for name in contenders}
    for turn in range(effort.runs):
        for name in reversed(runs) if turn % 2 else runs:
            runs[name].append(contenders[name](rates[name] * effort.run_seconds))
    return runs
