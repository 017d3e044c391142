"""What the option cache costs in time and in memory."""

import shutil
from itertools import chain
from pathlib import Path
from statistics import median

from clients import Client
from measure import Effort, Table, print_table, with_spread
from processes import LoadServer

OPTIONS = {"batchSize": 1000, "concurrency": 16}
LARGE_ROW_BYTES = 50_000_000
AS_BYTES = {"protocol": "rest", "body": "raw", "replyFormat": "binary"}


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


def microbatch(effort: Effort) -> Table:
    """A stream's micro-batch of 100 new rows, without a cache and with one on the local disk"""
    millis: dict[bool, list[float]] = {False: [], True: []}
    with LoadServer(width=4) as server, Client("sluice", "stream") as client:
        for turn, has_cache in enumerate(list(millis) * (min(effort.runs, 3) + 1)):
            options = {"cache": f"stream-{turn}"} if has_cache else {}
            millis[has_cache].append(1000 / client.run([server.url], 30, **options).rate)
    without, cached = (runs[1:] for runs in millis.values())
    cells = [with_spread(without), with_spread(cached), f"{median(cached) / median(without):.2f}x"]
    return print_table(["Without, ms", "With a cache, ms", "Ratio"], [cells])


def largerows(_effort: Effort) -> Table:
    """The least heap, in steps of 64 MiB, in which one task at a time passes rows of 50 MB"""

    def passes(heap: int, rows: int, path: str, **options: object) -> bool:
        with (
            LoadServer(width=LARGE_ROW_BYTES // 4) as server,
            Client("sluice", "large", heap=f"{heap}m", slots=1) as client,
        ):
            try:
                for _ in range(2 if "cache" in options else 1):
                    client.run([server.origin + path], rows, **AS_BYTES, **options)
            except SystemExit:
                if "OutOfMemoryError" not in client.log.read_text():
                    raise
                return False
            finally:
                client.log.unlink()
                shutil.rmtree("large", ignore_errors=True)
            if server.stats()["rows"] != rows:
                raise SystemExit("A row was sent twice.")
        return True

    def case(title: str, rows: int, path: str, **options: object) -> list[str]:
        def least(start: int, **more: object) -> int:
            return next(heap for heap in range(start, 4096, 64) if passes(heap, rows, path, **options, **more))

        without = least(512)
        return [title, str(rows), f"{without:,}", f"{least(without, cache='large'):,}"]

    cases = (
        case(title, rows, path, method=method)
        for title, path, method in (("4 bytes", "/score", "PUT"), ("50 MB", "/echo", "POST"))
        for rows in (6, 60)
    )
    return print_table(["Answers", "Rows", "Without, MiB", "With a cache, MiB"], cases)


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
