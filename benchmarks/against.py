"""Measures the working tree's jar beside an earlier commit's, with the same clients taking turns.

A ratio is new over old. It is the median over the turns, or with --repeat over the pairs of JVMs, and the range in
brackets holds the middle half of them.
"""

import argparse
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import groupby
from statistics import median, quantiles

from against_cases import CASES, Case, Jvm
from clients import Build, Client
from measure import FULL, QUICK, Effort, print_machine, print_table
from processes import LoadServer, Run, scratch
from rivalry import self_signed
from turns import Contender, take_turns

type Label = tuple[str, int | str]  # a case and a batch size
type Turns = dict[str, list[Run]]  # the runs of "old" and "new" in one pair of JVMs

HEADING = ["Case", "Batch", "Old CPU ns/row", "New CPU ns/row", "CPU a row, new/old", "Rows/s, new/old", "Slower"]
TOLERANCE = 1.05
CPU_TICK_SECONDS = 0.01
# Many short turns cancel more noise than a few long ones.
BRIEF = replace(FULL, runs=8, run_seconds=0.4, steady_seconds=1.5, most_warm_seconds=8, table_rows=600_000)
THOROUGH = replace(FULL, runs=10)


def in_new_jvm(build: Build, urls: Sequence[str], rows: float, /, **options: object) -> Run:
    with Client("sluice", "iterator", build=build) as client:
        return client.run(urls, rows, **options)


def measure_case(case: Case, sides: Mapping[str, Callable[..., Run]], effort: Effort, size: int | str) -> Turns:
    files = self_signed() if case.tls else {}
    options = {**case.options, "batchSize": size, **({"caFile": files["certificate"]} if files else {})}
    with ExitStack() as stack:
        urls = [stack.enter_context(LoadServer(**settings, **files)).origin + case.path for settings in case.servers]

        def contender(run: Callable[..., Run]) -> Contender:
            return lambda rows: run(urls, case.rows or rows, **options)

        return take_turns(effort, {side: contender(run) for side, run in sides.items()})


def measure_in_pair(
    jvm: Jvm | None, names: Sequence[str], builds: Mapping[str, Build], effort: Effort
) -> Iterator[tuple[Label, Turns]]:
    with scratch(), ExitStack() as stack:
        clients: dict[str, Client] = {}
        sides: dict[str, Callable[..., Run]] = {side: partial(in_new_jvm, build) for side, build in builds.items()}
        if jvm:
            start = partial(Client, "sluice", jvm.route, heap=jvm.heap, slots=jvm.slots, partitions=jvm.partitions)
            clients = {side: stack.enter_context(start(build=build)) for side, build in builds.items()}
            sides = {side: client.run for side, client in clients.items()}
        else:
            effort = replace(effort, most_warm_seconds=0)
        for name in names:
            case = CASES[name]
            for client in clients.values():
                client.route, client.table_rows = case.route, round(effort.table_rows * case.table_share)
            for size in effort.batches or case.batches:
                yield (
                    (name, size),
                    measure_case(case, sides, effort.slowed() if case.waits_for_server else effort, size),
                )


def cpu_nanos(run: Run) -> float:
    return 1e9 * max(run.cpu_seconds, CPU_TICK_SECONDS) / run.rows


def ratios(pairs: Sequence[Turns], figure: Callable[[Run], float]) -> list[float]:
    """The turns of one pair share its JVMs' luck with the compiler, so several pairs count once each."""
    each = [[figure(new) / figure(old) for old, new in zip(pair["old"], pair["new"], strict=True)] for pair in pairs]
    return each[0] if len(each) == 1 else [*map(median, each)]


def with_quartiles(values: Sequence[float]) -> str:
    if len(values) == 1:
        return f"{values[0]:.3f}"
    low, middle, high = quantiles(values, method="inclusive")
    return f"{middle:.3f} ({low:.2f} to {high:.2f})"


def cells(label: Label, pairs: Sequence[Turns]) -> list[str]:
    costs = [f"{median(cpu_nanos(run) for pair in pairs for run in pair[side]):,.0f}" for side in ("old", "new")]
    cpu, rate = ratios(pairs, cpu_nanos), ratios(pairs, lambda run: run.rate)
    is_slower = max(median(cpu), 1 / median(rate)) > TOLERANCE
    verdict = f"**by over {TOLERANCE - 1:.0%}**" if is_slower else ""
    return [*map(str, label), *costs, with_quartiles(cpu), with_quartiles(rate), verdict]


def compare(names: Sequence[str], effort: Effort, repeats: int) -> Iterator[list[str]]:
    builds = {"old": Build.of_earlier_commit(), "new": Build.of_working_tree()}
    measured: dict[Label, list[Turns]] = defaultdict(list)
    for jvm, group in groupby(names, lambda name: CASES[name].jvm):
        sharing = [*group]
        for _ in range(repeats):
            for label, turns in measure_in_pair(jvm, sharing, builds, effort):
                measured[label].append(turns)
                if len(measured[label]) == repeats:
                    yield cells(label, measured[label])
            builds = dict(reversed(builds.items()))  # so that neither always starts first


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench --against", description=__doc__)
    parser.add_argument("commit", metavar="COMMIT", help="its jars are built once, into the cache")
    parser.add_argument(
        "cases", nargs="*", choices=CASES, metavar="CASE", help=f"all, unless named: {', '.join(CASES)}"
    )
    parser.add_argument("--repeat", type=int, metavar="N", help="take longer turns, in N new pairs of JVMs")
    parser.add_argument("--quick", action="store_true", help="short, cold runs that only show that a case works")
    parser.add_argument("--batch", type=int, action="append", default=[], help="compare at this batch size only")
    arguments = parser.parse_intermixed_args()
    if arguments.repeat is not None and arguments.repeat < 1:
        parser.error("--repeat must be at least 1")
    effort = QUICK if arguments.quick else THOROUGH if arguments.repeat else BRIEF
    names = [name for name in CASES if name in (arguments.cases or CASES)]

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    start = time.monotonic()
    print_machine()
    print(f"Old is {arguments.commit}, and new is the working tree.\n")
    print_table(HEADING, compare(names, replace(effort, batches=arguments.batch), arguments.repeat or 1))
    print(f"\nTook {time.monotonic() - start:.0f} s.")


if __name__ == "__main__":
    main()
