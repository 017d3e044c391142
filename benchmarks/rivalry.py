"""Sluice beside the akka client, with the same rows, batch size and concurrency."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from measure import Effort, print_table, with_spread
from processes import Client, LoadServer, Run

CONCURRENCY = 16
HEADING = [
    "Batch",
    "Sluice CPU ns/row",
    "akka CPU ns/row",
    "akka / Sluice",
    "Sluice rows/s",
    "akka rows/s",
    "Server CPU ns/row",
]


def interleave(effort: Effort, clients: Sequence[Client], server: LoadServer, options: dict[str, object]) -> list[str]:
    rates = {client: client.warm_up([server.url], effort.warm_seconds, **options) for client in clients}
    runs: dict[Client, list[Run]] = {client: [] for client in clients}
    server_cpu = -server.cpu_seconds()
    for turn in range(effort.runs):
        for client in reversed(clients) if turn % 2 else clients:
            runs[client].append(client.run([server.url], rates[client] * effort.run_seconds, **options))
    server_cpu += server.cpu_seconds()
    ours, theirs = ([run.cpu_nanos for run in runs[client]] for client in clients)
    return [
        f"{options['batchSize']:,}",
        with_spread(ours),
        with_spread(theirs),
        f"{median(theirs) / median(ours):.2f}x",
        *(with_spread([run.rate for run in runs[client]]) for client in clients),
        f"{1e9 * server_cpu / sum(run.rows for client in clients for run in runs[client]):,.0f}",
    ]


def compare(effort: Effort, route: str, batch_sizes: Sequence[int], server: LoadServer, **options: object) -> None:
    heap = "1g" if route == "iterator" else "3g"
    # Reading Parquet costs several times as much for each row.
    table_rows = effort.table_rows // 2 if route == "parquet" else effort.table_rows
    with (
        server,
        Client("sluice", route, heap=heap, table_rows=table_rows) as sluice,
        Client("akka", route, heap=heap, table_rows=table_rows) as akka,
    ):
        cells = ({"batchSize": size, "concurrency": CONCURRENCY} | options for size in batch_sizes)
        print_table(HEADING, (interleave(effort, [sluice, akka], server, cell) for cell in cells))


def iterator(effort: Effort) -> None:
    """A plain iterator, without Spark"""
    compare(effort, "iterator", effort.batches or [1, 100, 1000], LoadServer())


def typed(effort: Effort) -> None:
    """Dataset.mapPartitions over cached rows"""
    compare(effort, "typed", effort.batches or [100, 1000], LoadServer())


def dataframe(effort: Effort) -> None:
    """df.score over cached rows, beside the akka client in mapPartitions"""
    compare(effort, "dataframe", effort.batches or [100, 1000], LoadServer())


def pyspark(effort: Effort) -> None:
    """df.score over cached rows from Scala, and the same from Python"""
    with (
        LoadServer() as server,
        Client("sluice", "dataframe", heap="3g", table_rows=effort.table_rows) as scala,
        Client("pyspark", "dataframe", heap="3g", table_rows=effort.table_rows) as python,
    ):
        heading = [title.replace("Sluice", "Scala").replace("akka", "Python") for title in HEADING]
        options: dict[str, object] = {"batchSize": 1000, "concurrency": CONCURRENCY}
        print_table(heading, [interleave(effort, [scala, python], server, options)])


def parquet(effort: Effort) -> None:
    """df.score over a Parquet table of an id and 100 float columns, which the akka client assembles into vectors"""
    compare(effort, "parquet", effort.batches or [1000], LoadServer())


def tls(effort: Effort) -> None:
    """A plain iterator over TLS"""
    certificate, key = Path("certificate.pem").resolve(), Path("key.pem").resolve()
    request = "openssl req -x509 -newkey rsa:2048 -noenc -days 1 -subj /CN=load -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    server = LoadServer(certificate=certificate, key=key)
    compare(effort, "iterator", effort.batches or [100, 1000], server, caFile=certificate)
