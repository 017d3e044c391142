"""Sluice beside its rivals and the floor, with the same rows, batch size and concurrency."""

import dataclasses
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from clients import SPARK_CLIENTS, Client, bare_socket
from measure import Effort
from processes import LoadServer, Run
from turns import Contender, Result, take_turns

# The limits are high enough to leave Sluice the same batches and concurrency as the rivals, which have none.
SHARED: dict[str, object] = {"concurrency": 16, "maxBatchBytes": "4m", "maxMemory": "1g"}
JSON: dict[str, object] = {"protocol": "json", "rowFormat": "array"}
TITLES = {
    "netty": "Netty",
    "jdk": "JDK HttpClient",
    "synapse": "SynapseML",
    "arrow": "Arrow UDF, orjson",
    "udf": "predict_batch_udf",
    "aiohttp": "pandas UDF, aiohttp",
}


@dataclass(frozen=True)
class Rivalry:
    title: str
    route: str
    batches: Sequence[int] = (1000,)
    rivals: tuple[str, ...] = ("netty", "akka")
    has_floor: bool = False
    path: str = "/score"
    options: Mapping[str, object] = field(default_factory=dict)
    # Where a row costs more, the table is smaller.
    table_share: float = 1
    tls: bool = False

    def __call__(self, effort: Effort) -> Iterator[Result]:
        with ExitStack() as stack:
            files = self_signed() if self.tls else {}
            server = stack.enter_context(LoadServer(**files))
            rows = round(effort.table_rows * self.table_share)
            names = ["sluice", *self.rivals, *(["floor"] if self.has_floor else [])]
            if self.route in SPARK_CLIENTS.ROUTES:
                clients = {name: SPARK_CLIENTS.get(name, self.route, rows) for name in names}
            else:
                SPARK_CLIENTS.close()  # for their memory
                clients = {name: stack.enter_context(Client(name, self.route, table_rows=rows)) for name in names}
            trust = {"caFile": files["certificate"]} if self.tls else {}
            for size in effort.batches or self.batches:
                options = {"batchSize": size, **SHARED, **self.options, **trust}
                contenders: dict[str, Contender] = {
                    name: partial(client.run, [server.origin + self.path], **options)
                    for name, client in clients.items()
                }
                if self.has_floor:
                    contenders["socket"] = partial(bare_socket, server, options)
                yield from self._results(size, take_turns(effort, contenders))

    def _results(self, size: int, runs: Mapping[str, list[Run]]) -> Iterator[Result]:
        result = partial(Result, self.title, size, ours=runs["sluice"])
        for name in self.rivals:
            yield result(TITLES.get(name, name), True, theirs=runs[name])
        if self.has_floor:
            floor = [
                dataclasses.replace(
                    route, seconds=0, cpu_seconds=route.cpu_seconds + socket.cpu_nanos * route.rows / 1e9
                )
                for route, socket in zip(runs["floor"], runs["socket"], strict=True)
            ]
            yield result("the floor", False, theirs=floor)


def self_signed() -> dict[str, Path]:
    certificate, key = Path("certificate.pem").resolve(), Path("key.pem").resolve()
    request = "openssl req -x509 -newkey rsa:2048 -noenc -days 1 -subj /CN=load -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return {"certificate": certificate, "key": key}


def cold(effort: Effort) -> Iterator[Result]:
    """A new JVM's first million rows"""
    runs: dict[str, list[Run]] = {"sluice": [], "netty": [], "akka": []}
    with LoadServer() as server:
        for _ in range(effort.runs):
            for name, done in runs.items():
                with Client(name, "iterator") as client:
                    done.append(client.run([server.url], 1_000_000, batchSize=1000, **SHARED))
    for name in ("netty", "akka"):
        yield Result("A new JVM's first million rows", 1000, TITLES.get(name, name), True, runs["sluice"], runs[name])


lookup = partial(Rivalry, batches=(1,), path="/users/{id}", options={"concurrency": 64})
RIVALRIES = {
    "iterator": Rivalry("raw, iterator", "iterator", (1, 100, 1000), has_floor=True),
    "tls": Rivalry("raw over TLS, iterator", "iterator", (1000,), tls=True),
    "dataframe": Rivalry("raw, DataFrame", "dataframe", (100, 1000), has_floor=True),
    "typed": Rivalry("raw, typed mapPartitions", "typed", (100, 1000), has_floor=True),
    "tensors": Rivalry(
        "Binary tensors, DataFrame",
        "dataframe",
        (100, 1000),
        rivals=(),
        has_floor=True,
        path="/v2/models/load/infer",
        options={"binary": True},
    ),
    "parquet": Rivalry("raw, Parquet of 100 columns", "parquet", (1000,), table_share=0.5),
    "json": Rivalry("JSON, DataFrame", "dataframe", (1000,), path="/json", options=JSON, table_share=0.2),
    "columns": Rivalry(
        "JSON, Parquet of 100 floats", "parquet", (1000,), ("netty", "jdk"), path="/json", options=JSON, table_share=0.2
    ),
    "mixed": Rivalry(
        "JSON, Parquet of 50 mixed columns",
        "mixed",
        (1000,),
        ("netty", "jdk"),
        path="/json",
        options=JSON,
        table_share=0.2,
    ),
    "embeddings": Rivalry(
        "JSON embeddings",
        "embeddings",
        (1000,),
        path="/embeddings",
        options=JSON,
        table_share=0.016,
    ),
    "churn": Rivalry(
        "Churn table to MLflow, PySpark", "churn", (1000,), ("arrow", "udf"), path="/invocations", table_share=0.25
    ),
    "lookup": lookup("A GET for each row", "lookup", rivals=("netty",), table_share=0.1),
    "tlslookup": lookup("A GET for each row over TLS", "lookup", rivals=("netty",), table_share=0.1, tls=True),
    "pylookup": lookup("A GET for each row, PySpark", "pylookup", rivals=("aiohttp",), table_share=0.05),
    "synapse": Rivalry(
        "JSON, DataFrame, Spark 3.5", "synapse", (1000,), ("synapse",), path="/json", options=JSON, table_share=0.05
    ),
}
