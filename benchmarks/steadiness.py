"""Sluice beside itself: what must not change its CPU a row."""

from collections.abc import Iterator
from functools import partial

from clients import Client
from measure import Effort
from processes import LoadServer, Run
from rivalry import SHARED
from turns import Contender, Result, take_turns

BATCH_SIZE = 1000


def contender(client: Client, server: LoadServer, **options: object) -> Contender:
    return partial(client.run, [server.url], batchSize=BATCH_SIZE, **(SHARED | options))


def compare(effort: Effort, case: str, ours: Contender, beside: str, theirs: Contender) -> Result:
    runs = take_turns(effort, {case: ours, beside: theirs})
    return Result(case, BATCH_SIZE, beside, False, runs[case], runs[beside])


def pyspark(effort: Effort) -> Iterator[Result]:
    """The DataFrame route from Python, beside the same from Scala"""
    with (
        LoadServer() as server,
        Client("sluice", "pyspark", table_rows=effort.table_rows) as python,
        Client("sluice", "dataframe", table_rows=effort.table_rows) as scala,
    ):
        yield compare(effort, "raw, PySpark", contender(python, server), "Scala", contender(scala, server))


def forms(effort: Effort) -> Iterator[Result]:
    """A Column and a SQL function, beside score"""
    with LoadServer() as server, Client("sluice", "dataframe", table_rows=effort.table_rows) as client:

        def by(route: str, rows: float) -> Run:
            client.route = route
            return contender(client, server)(rows)

        runs = take_turns(effort, {route: partial(by, route) for route in ("column", "sql", "dataframe")})
    for route, title in (("column", "raw, a Column"), ("sql", "raw, a SQL function")):
        yield Result(title, BATCH_SIZE, "score", False, runs[route], runs["dataframe"])


def tasks(effort: Effort) -> Iterator[Result]:
    """Eight partitions at once, beside one at a time"""
    with (
        LoadServer() as server,
        Client("sluice", "dataframe", table_rows=effort.table_rows, slots=8, partitions=8) as eight,
        Client("sluice", "dataframe", table_rows=effort.table_rows, slots=1, partitions=8) as one,
    ):
        yield compare(effort, "raw, DataFrame, 8 tasks", contender(eight, server), "1 task", contender(one, server))


def connections(effort: Effort) -> Iterator[Result]:
    """256 connections, beside 16"""
    # A server that answers at once would never need them all. These two allow the same rate.
    with (
        LoadServer(request_ms=160) as far,
        LoadServer(request_ms=10) as near,
        Client("sluice", "dataframe", table_rows=effort.table_rows) as client,
    ):
        many, few = contender(client, far, concurrency=256), contender(client, near)
        yield compare(effort, "raw, DataFrame, 256 connections", many, "16 connections", few)
        if (used := far.stats()["peak_in_flight"]) < min(256, effort.table_rows // BATCH_SIZE // 2):
            raise SystemExit(f"Only {used} connections were in use at once.")
