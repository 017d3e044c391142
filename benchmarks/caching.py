"""What the option cache costs in time and in memory."""

from itertools import chain
from pathlib import Path
from statistics import median

from clients import Client
from measure import Effort, Table, print_table, with_spread
from processes import LoadServer

OPTIONS = {"batchSize": 1000, "concurrency": 16}


def hits(effort: Effort) -> Table:
    """A table whose rows are all in the cache, beside Spark's join of it with the same answers"""
    rows = effort.partition_rows // 10
    seconds: dict[str, list[float]] = {"hits": [], "join": []}
    with LoadServer(width=4) as server, Client("sluice", "hits") as client:
        first = client.run([server.url], rows, cache="hits", **OPTIONS).seconds
        paid = server.stats()["rows"]
        for route in list(seconds) * (min(effort.runs, 3) + 1):
            client.route = route
            seconds[route].append(client.run([server.url], rows, cache="hits", **OPTIONS).seconds)
        if server.stats()["rows"] != paid:
            raise SystemExit("A cached row was sent.")
    ours, theirs = ([1000 * each for each in runs[1:]] for runs in seconds.values())
    cells = [f"{rows:,}", f"{1000 * first:,.0f}", with_spread(ours), with_spread(theirs)]
    heading = ["Rows", "First run, ms", "All hits, ms", "Spark's join, ms", "Ratio"]
    return print_table(heading, [[*cells, f"{median(ours) / median(theirs):.2f}x"]])


def microbatch(_effort: Effort) -> Table:
    """A stream's micro-batch of 100 new rows, without a cache and with one on the local disk"""
    with LoadServer(width=4) as server, Client("sluice", "stream") as client:
        runs = [client.run([server.url], 30, **options) for options in ({"cache": "warm"}, {}, {"cache": "stream"})]
    return print_table(["Without, ms", "With a cache, ms"], [[f"{1000 / run.rate:,.0f}" for run in runs[1:]]])


def cachesize(effort: Effort) -> Table:
    """One task that fills a cache and then reads it, at two sizes, each in a new JVM with a heap of 512 MiB"""

    def case(title: str, route: str, rows: int, path: str, **options: object) -> list[str]:
        with LoadServer(width=4) as server, Client("sluice", route, heap="512m", slots=1) as client:
            cache = Path(f"{route}-{rows}")
            for _ in range(2):
                client.run([server.origin + path], rows, cache=cache, **OPTIONS, **options)
            stored = sum(file.stat().st_size for file in cache.rglob("*.parquet")) >> 20
            figures = [rows, server.stats()["rows"], stored, client.status("VmHWM") // 1024]
            return [title, *(f"{figure:,}" for figure in figures)]

    many, few = effort.partition_rows // 250, effort.partition_rows // 5000
    embeddings = {"protocol": "json", "rowFormat": "array", "outputType": "array<float>"}
    cases = chain(
        (case("scores", "filled", rows, "/score") for rows in (many, 10 * many)),
        (case("embeddings", "filled", rows, "/embeddings", **embeddings) for rows in (few, 10 * few)),
        (case("one input in half the rows", "skewed", rows, "/score") for rows in (many, 10 * many)),
    )
    heading = ["Answers", "Rows", "Rows sent in both runs", "Cache MiB", "Peak resident MiB"]
    return print_table(heading, cases)
