"""Cases with a table of their own: long partitions, large replies, a real server, an uneven fleet and many tasks."""

import subprocess
from collections.abc import Iterator
from functools import partial
from itertools import chain
from statistics import median

from clients import Client
from measure import Effort, Table, print_table, with_spread
from processes import LoadServer, Run
from timed import TimedClient
from turns import Contender, take_turns

TASK_ROWS = 1000  # as in client/Tasks.scala
ROUND_TASKS = 100
SOAK_SERVER = {"request_ms": 1, "fault_ratio": 0.01}
SOAK_OPTIONS = {"batchSize": 250, "concurrency": 16, "requestTimeout": "200ms"}
FLEET = [{"workers": 4, "request_ms": milliseconds} for milliseconds in (5, 5, 50)]
FLEET_OPTIONS = {"batchSize": 100, "concurrency": 24}


def memory(effort: Effort) -> Table:
    """One partition and ten times its rows, each in a new JVM that has warmed up on the shorter one"""

    def rows_of(route: str, heap: str) -> Iterator[list[str]]:
        short = effort.partition_rows // 10
        for rows in (short, 10 * short):
            with LoadServer() as server, Client("sluice", route, heap=heap, partitions=1) as client:
                *_, run = (client.run([server.url], n, batchSize=1000, concurrency=16) for n in (short, short, rows))
                figures = [
                    f"{client.status('VmHWM') / 1024:.0f}",
                    f"{run.cpu_nanos:.0f}",
                    f"{run.heap_bytes / rows:.1f}",
                ]
                yield [route, f"{rows:,}", *figures]

    heading = ["Route", "Rows", "Peak resident MiB", "CPU ns/row", "Heap bytes allocated/row"]
    return print_table(heading, chain(rows_of("iterator", "128m"), rows_of("range", "512m")))


def replies(_effort: Effort) -> Table:
    """Small replies, and then 70 of 16 MiB with 64 in flight, in one task"""

    def growth(limit: int) -> list[str]:
        options = {"protocol": "json", "batchSize": 1, "concurrency": 64, "maxMemory": f"{limit}m"}
        with LoadServer(request_ms=50) as server, Client("sluice", "iterator", heap="128m") as client:
            client.run([f"{server.origin}/json"], 800, **options)
            before = client.status("VmRSS")
            server.change(padding=16 << 20, request_ms=2000)
            client.run([f"{server.origin}/json"], 70, **options)
            return [str(limit), f"{(client.status('VmHWM') - before) / 1024:,.0f}"]

    return print_table(["maxMemory, MiB", "Peak growth, resident MiB"], map(growth, (128, 256, 2048)))


def nested(_effort: Effort) -> Table:
    """A row of nested values to an echo and back, at several sizes, each in a new JVM"""

    def cost(structs: int) -> list[str]:
        with LoadServer() as server, Client("sluice", "echo", heap="2g", table_rows=1) as client:
            run = partial(client.run, [f"{server.origin}/echo"], protocol="rest", concurrency=1)
            run(100)
            before = client.status("VmRSS")
            client.table_rows = structs
            *_, last = (run(3_000_000 // structs) for _ in range(3))
            return [
                f"{structs:,}",
                f"{last.cpu_nanos / structs:,.0f}",
                f"{(client.status('VmHWM') - before) / 1024:,.0f}",
            ]

    return print_table(
        ["Structs in a row", "CPU ns/struct", "Peak growth, resident MiB"], map(cost, (1000, 10_000, 100_000))
    )


def flask(effort: Effort) -> Table:
    """A real model that is the bottleneck: a forest of 300 trees behind Flask, with 30 features a row"""
    from real_servers import forest_server  # takes seconds

    with forest_server() as target, TimedClient("sluice") as sluice, TimedClient("akka") as akka:

        def contender(client: TimedClient) -> Contender:
            def run(rows: float) -> Run:
                before = client.cpu_seconds()
                timeline = client.score(
                    target, 60, {"batchSize": 1000, "concurrency": 4}, step=1000, most_rows=int(rows)
                )
                seconds, scored = timeline.progress[-1]
                return Run(int(scored), seconds, client.cpu_seconds() - before)

            return run

        runs = take_turns(effort.slowed(), {"Sluice": contender(sluice), "akka": contender(akka)})
    table = (
        [name, with_spread([run.rate for run in done]), with_spread([run.cpu_nanos for run in done])]
        for name, done in runs.items()
    )
    return print_table(["Client", "Rows/s", "CPU ns/row"], table)


def fleet(effort: Effort) -> Table:
    """Three servers of four workers, one of them ten times slower"""
    with (
        LoadServer(**FLEET[0]) as first,
        LoadServer(**FLEET[1]) as second,
        LoadServer(**FLEET[2]) as slow,
        Client("sluice", "iterator") as client,
    ):
        fleets = {"First alone": [first.url], "Second alone": [second.url], "Slow one alone": [slow.url]}
        fleets["All three"] = [first.url, second.url, slow.url]
        runs = take_turns(
            effort.slowed(), {name: partial(client.run, urls, **FLEET_OPTIONS) for name, urls in fleets.items()}
        )
    rates = {name: [run.rate for run in done] for name, done in runs.items()}
    capacity = sum(median(rates[name]) for name, urls in fleets.items() if len(urls) == 1)
    table = ([name, with_spread(values), f"{median(values) / capacity:.1%}"] for name, values in rates.items())
    return print_table(["Servers", "Rows/s", "Of the three capacities' sum"], table)


def soak(effort: Effort) -> Table:
    """Spark tasks with faults and kills in one JVM with a heap of 512 MiB, beside the same tasks without Sluice"""
    reports = 10

    def measure(server: LoadServer, clients: list[Client]) -> Iterator[list[str]]:
        def report(when: str) -> list[str]:
            figures = [server.stats()["faults"], *(each.status("VmRSS") // 1024 for each in clients)]
            figures += [clients[0].threads_named("sluice"), clients[0].sockets()]
            return [when, *(f"{figure:,}" for figure in figures)]

        for done in range(ROUND_TASKS, effort.tasks + 1, ROUND_TASKS):
            for each in clients:
                each.run([server.url], ROUND_TASKS * TASK_ROWS, **SOAK_OPTIONS)
            if done % max(ROUND_TASKS, effort.tasks // reports) == 0:
                yield report(f"{done:,}")
        for each in clients:
            subprocess.run(["jcmd", str(each.child.pid), "System.trim_native_heap"], check=True, capture_output=True)
        yield report("Once glibc has given back what is free")

    with (
        LoadServer(**SOAK_SERVER) as server,
        Client("sluice", "tasks", heap="512m") as client,
        Client("floor", "tasks", heap="512m") as control,
    ):
        heading = ["Tasks", "Faults", "Resident MiB", "Without Sluice", "Sluice's threads", "Sockets"]
        return print_table(heading, measure(server, [client, control]))
