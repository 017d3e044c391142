"""Runs benchmarks, prints their figures as Markdown and writes them to build/benchmarks.json."""

import argparse
import dataclasses
import json
import signal
import sys
import time
from collections.abc import Callable, Iterator

from caching import cachesize, hits, largerows, microbatch
from chat import chat
from clients import SPARK_CLIENTS
from endurance import flask, fleet, memory, nested, replies, soak
from kernels import kernels
from measure import FULL, QUICK, Effort, print_machine, print_table
from processes import ROOT, scratch
from rivalry import RIVALRIES, cold
from services import services
from steadiness import connections, forms, pyspark, tasks
from turns import HEADING, Result

COMPARISONS: dict[str, Callable[[Effort], Iterator[Result]]] = {**RIVALRIES}
COMPARISONS |= {case.__name__: case for case in (cold, forms, pyspark, tasks, connections)}
TABLES = {case.__name__: case for case in (kernels, memory, replies, nested, flask, fleet, soak, services, chat)}
TABLES |= {case.__name__: case for case in (hits, microbatch, cachesize, largerows)}
TITLES = {name: case.__doc__ for name, case in (COMPARISONS | TABLES).items()}
TITLES |= {name: f"{case.title}, beside {' and '.join(case.rivals) or 'the floor'}" for name, case in RIVALRIES.items()}
ONLY_BY_NAME = [
    "tls",
    "tensors",
    "parquet",
    "pyspark",
    "connections",
    "pylookup",
    *(name for name in TABLES if name not in ("kernels", "hits", "microbatch")),
]


def compare(names: list[str], effort: Effort) -> list[Result]:
    results = []

    def rows() -> Iterator[list[str]]:
        for name in names:
            if name not in RIVALRIES:
                SPARK_CLIENTS.close()  # for their memory
            for result in COMPARISONS[name](effort):
                results.append(result)
                yield result.cells()

    if names:
        with scratch(), SPARK_CLIENTS:
            print_table(HEADING, rows())
    return results


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog="cases:\n" + "\n".join(f"  {name:12} {title}" for name, title in TITLES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "cases", nargs="*", choices=TITLES, metavar="CASE", help=f"without any, all but {', '.join(ONLY_BY_NAME)}"
    )
    parser.add_argument("--quick", action="store_true", help="short, cold runs that only show that a case works")
    parser.add_argument("--batch", type=int, action="append", default=[], help="compare at this batch size only")
    arguments = parser.parse_args()
    effort = dataclasses.replace(QUICK if arguments.quick else FULL, batches=arguments.batch)
    names = arguments.cases or [name for name in TITLES if name not in ONLY_BY_NAME]

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    start = time.monotonic()
    print_machine()
    print()
    results = compare([name for name in names if name in COMPARISONS], effort)
    report = {"comparisons": [dataclasses.asdict(result) | {"ratio": result.ratio} for result in results]}
    for name in filter(TABLES.__contains__, names):
        print(f"\n{TITLES[name]}:\n", flush=True)
        with scratch():
            report[name] = [*TABLES[name](effort)]
    (ROOT / "build/benchmarks.json").write_text(json.dumps(report, indent=1))
    if not sys.argv[1:]:
        from chart import draw  # takes a second

        draw(results, ROOT / "docs/images/benchmarks.png")
    print(f"\nTook {time.monotonic() - start:.0f} s.")


if __name__ == "__main__":
    main()
