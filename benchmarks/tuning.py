"""Measures `auto` beside fixed settings and the akka client. docs/benchmarks.md gives the method."""

import argparse
import contextlib
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

from measure import print_machine, print_table
from processes import ROOT, LoadServer
from timed import Target, TimedClient, Timeline
from tuning_cases import CASES, Case
from tuning_plot import Outcome, draw

RIVAL_BATCH, RIVAL_POOL = 1000, 4
HEADING = ["Case", "Best cell", "Its rows/s", "auto rows/s", "auto / best", "Best again / best"]
HEADING += ["Rejected", "Retried", "akka rows/s"]


@dataclass(frozen=True)
class Clients:
    """`auto` has a JVM of its own, in which no pool has learned anything from the grid."""

    fixed: TimedClient
    auto: TimedClient
    rival: TimedClient


@dataclass(frozen=True)
class Trial:
    case: Case
    target: Target
    server: LoadServer | None
    clients: Clients
    cell_seconds: float
    job_seconds: float

    def cell(self, batch_size: int, concurrency: int) -> float:
        # In order, the batches that wait behind a late one would come in a burst, and pass for a high rate.
        options = {"batchSize": batch_size, "concurrency": concurrency, "ordered": False, **self.case.options}
        step = batch_size * concurrency
        return self._over_phases(lambda: self.clients.fixed.score(self.target, self.cell_seconds, options, step=step))

    def rival(self) -> float | None:
        if (rows := self.case.rival_rows) is None:
            return None
        step, options = RIVAL_BATCH * RIVAL_POOL, {"batchSize": RIVAL_BATCH}
        return self._over_phases(
            lambda: self.clients.rival.score(self.target, self.cell_seconds, options, step=step, most_rows=rows)
        )

    def auto(self) -> tuple[Timeline, float | None]:
        """Also gives the share of the requests that the load server rejected."""
        before = self.server.stats() if self.server else {}
        with self._changing_phases():
            timeline = self.clients.auto.score(self.target, self.job_seconds, self.case.options, step=16)
        if not self.server:
            return timeline, None
        after = self.server.stats()
        return timeline, (after["rejected"] - before["rejected"]) / (after["requests"] - before["requests"])

    def _set_workers(self, workers: int) -> None:
        assert self.server
        self.server.change(workers=workers)

    def _over_phases(self, run: Callable[[], Timeline]) -> float:
        """The rate that a setting which never changes would have over the whole job."""
        rates = {}
        for workers in set(self.case.phases):
            self._set_workers(workers)
            rates[workers] = run().steady_rate
        return mean(rates[workers] for workers in self.case.phases) if rates else run().steady_rate

    @contextlib.contextmanager
    def _changing_phases(self) -> Iterator[None]:
        phases = self.case.phases
        if phases:
            self._set_workers(phases[0])
        later = list(enumerate(phases))[1:]
        timers = [threading.Timer(n * self.job_seconds / len(phases), self._set_workers, [size]) for n, size in later]
        for timer in timers:
            timer.start()
        try:
            yield
        finally:
            for timer in timers:
                timer.cancel()


def shown(rate: float | None) -> str:
    return "n/a" if rate is None else f"{rate:,.0f}" if rate else "failed"


def measure(name: str, trial: Trial) -> tuple[Outcome, list[str]]:
    """Prints the grid, and gives the case's row of the last table."""
    case, grid = trial.case, dict[tuple[int, int], float]()

    def grid_row(size: int) -> list[str]:
        grid.update({(size, limit): trial.cell(size, limit) for limit in case.concurrencies})
        return [f"{size:,}", *(shown(grid[size, limit]) for limit in case.concurrencies)]

    print(f"\n### {name}\n\nRows/s by batch size and concurrency.\n")
    if not trial.server:
        trial.cell(case.batch_sizes[-1], case.concurrencies[-1])  # a real server warms up too
    print_table(["Batch", *map(str, case.concurrencies)], map(grid_row, case.batch_sizes))
    (size, limit), best = max(grid.items(), key=lambda cell: cell[1])
    auto, rejected = trial.auto()
    row = [name, f"{size:,} x {limit}", shown(best), shown(auto.rate), f"{auto.rate / best:.1%}"]
    # The best of many short cells is partly the luckiest, which a second run of it shows.
    again = replace(trial, cell_seconds=trial.job_seconds / 3).cell(size, limit)
    row += [
        f"{again / best:.1%}",
        "n/a" if rejected is None else f"{rejected:.2%}",
        f"{auto.retries / auto.requests:.2%}",
        shown(trial.rival()),
    ]
    return Outcome(auto, size, limit, best), row


def run(letters: list[str], cell_seconds: float, job_seconds: float) -> dict[str, Outcome]:
    outcomes, table = {}, []
    with (
        TimedClient("sluice") as fixed,
        TimedClient("sluice") as auto,
        TimedClient("akka") as rival,
        LoadServer() as idle,
    ):
        for client in (fixed, auto, rival):
            client.score(Target(idle.url), cell_seconds, {"batchSize": 1000}, step=1000)
        for letter in letters:
            case = CASES[letter]
            name = f"({letter}) {case.title}"
            with case.start() as (target, server):
                trial = Trial(case, target, server, Clients(fixed, auto, rival), cell_seconds, job_seconds)
                outcomes[name], row = measure(name, trial)
            table.append(row)
            if outcomes[name].auto.failed:
                print(auto.log.read_text()[-4000:], file=sys.stderr)
    print("\n### auto\n")
    print_table(HEADING, table)
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev bench tuning",
        description=__doc__,
        epilog="cases:\n" + "\n".join(f"  {letter}  {case.title}" for letter, case in CASES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", choices=CASES, metavar="CASE", help="all of them, unless named")
    parser.add_argument("--cell", type=float, default=2.5, metavar="SECONDS", help="the time for each cell of a grid")
    parser.add_argument("--job", type=float, default=30, metavar="SECONDS", help="the time for each job on auto")
    arguments = parser.parse_args()

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    print_machine()
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="sluice-bench-") as directory, contextlib.chdir(directory):
        outcomes = run(list(dict.fromkeys(arguments.cases or CASES)), arguments.cell, arguments.job)
    # Only the whole benchmark replaces the manual's plot.
    plot = Path("build/tuning.png" if sys.argv[1:] else "docs/images/tuning.png")
    draw(outcomes, ROOT / plot)
    print(f"\nTook {time.monotonic() - start:.0f} s. The plot is {plot}.")
    if any(outcome.auto.failed for outcome in outcomes.values()):
        sys.exit("A job on auto failed.")


if __name__ == "__main__":
    main()
