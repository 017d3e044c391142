"""Sluice alone: long partitions, many tasks and an uneven fleet."""

from collections.abc import Iterator
from statistics import median

from measure import Effort, print_table, with_spread
from processes import Client, LoadServer

TASK_ROWS = 1000  # as in client/Tasks.scala


def memory(effort: Effort) -> None:
    """Peak resident memory for one partition, each in a new JVM with a heap of 128 MiB"""

    def peak_mebibytes(rows: int) -> float:
        with LoadServer() as server, Client("sluice", "iterator", heap="128m") as client:
            client.run([server.url], rows, batchSize=1000, concurrency=16)
            return client.status("VmHWM") / 1024

    sizes = [effort.partition_rows // 10, effort.partition_rows]
    peaks = {rows: peak_mebibytes(rows) for rows in sizes}
    table = ([f"{rows:,}", f"{peak:.0f}", f"{peak / peaks[sizes[0]]:.1%}"] for rows, peak in peaks.items())
    print_table(["Rows", "MiB", "Of the first"], table)


def fleet(effort: Effort) -> None:
    """Three servers of four workers, one of them ten times slower"""
    options = {"batchSize": 100, "concurrency": 24}
    with (
        LoadServer(workers=4, request_ms=5) as first,
        LoadServer(workers=4, request_ms=5) as second,
        LoadServer(workers=4, request_ms=50) as slow,
        Client("sluice", "iterator", heap="1g") as client,
    ):
        fleets = {"First alone": [first.url], "Second alone": [second.url], "Slow one alone": [slow.url]}
        fleets["All three"] = [first.url, second.url, slow.url]
        rows = {name: 2 * effort.run_seconds * client.warm_up(urls, 1, **options) for name, urls in fleets.items()}
        rates: dict[str, list[float]] = {name: [] for name in fleets}
        for _ in range(min(effort.runs, 3)):
            for name, urls in fleets.items():
                rates[name].append(client.run(urls, rows[name], **options).rate)
    capacity = sum(median(rates[name]) for name, urls in fleets.items() if len(urls) == 1)
    table = ([name, with_spread(values), f"{median(values) / capacity:.1%}"] for name, values in rates.items())
    print_table(["Servers", "Rows/s", "Of the three capacities' sum"], table)


def soak(effort: Effort) -> None:
    """Spark tasks with faults and kills, in one JVM with a heap of 512 MiB"""
    round_tasks, reports = 100, 5

    def measure(server: LoadServer, client: Client) -> Iterator[list[str]]:
        for done in range(round_tasks, effort.tasks + 1, round_tasks):
            client.run([server.url], round_tasks * TASK_ROWS, batchSize=250, concurrency=16, requestTimeout="200ms")
            if done % (effort.tasks // reports) == 0:
                figures = [done, server.stats()["faults"], client.status("VmRSS") // 1024, client.status("Threads")]
                yield [f"{figure:,}" for figure in [*figures, client.threads_named("sluice"), client.sockets()]]

    with LoadServer(request_ms=1, fault_ratio=0.01) as server, Client("sluice", "tasks", heap="512m") as client:
        heading = ["Tasks", "Faults", "Resident MiB", "Threads", "Sluice's threads", "Sockets"]
        print_table(heading, measure(server, client))
