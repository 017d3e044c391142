"""Runs benchmarks and prints their figures as Markdown. docs/benchmarks.md gives the method."""

import argparse
import contextlib
import dataclasses
import signal
import sys
import tempfile

from endurance import fleet, memory, soak
from measure import FULL, QUICK, print_machine
from rivalry import dataframe, iterator, parquet, pyspark, tls, typed

CASES = {case.__name__: case for case in (iterator, typed, dataframe, pyspark, parquet, tls, memory, fleet, soak)}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog="cases:\n" + "\n".join(f"  {name:10} {case.__doc__}" for name, case in CASES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", choices=CASES, metavar="CASE", help="all of them, unless named")
    parser.add_argument("--quick", action="store_true", help="short, cold runs that only show that a case works")
    parser.add_argument("--batch", type=int, action="append", default=[], help="compare at this batch size only")
    arguments = parser.parse_args()
    effort = dataclasses.replace(QUICK if arguments.quick else FULL, batches=arguments.batch)

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    print_machine()
    for name in arguments.cases or CASES:
        print(f"\n### {name}\n\n{CASES[name].__doc__}.\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="sluice-bench-") as directory, contextlib.chdir(directory):
            CASES[name](effort)


if __name__ == "__main__":
    main()
