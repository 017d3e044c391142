"""Scores a cached table from Python, and answers as common/Runs.scala does."""

import asyncio
import struct
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from http.client import HTTPConnection
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import aiohttp
import orjson
import pandas as pd
import psutil
import pyarrow as pa
import uvloop
from pyspark.ml.functions import predict_batch_udf
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.functions import pandas_udf
from pyspark.sql.types import FloatType

from churn import customers
from openai_udf import asker
from sluice import Scorer

PROMPT = "Rate this review: {text}"

spark = SparkSession.builder.getOrCreate()
jvm: Any = spark._jvm
Table, Totals = jvm.sluice.benchmarks.Table, jvm.sluice.benchmarks.Totals


def expected_score(customer: Row) -> float:
    """As in server/formats.cpp."""
    total = sum(sum(customer[name].encode()) for name in customers.CATEGORIES)
    total += sum(struct.unpack("4I", struct.pack("4f", *(customer[name] for name in customers.NUMBERS))))
    total %= 2**32
    return float((total ^ (total >> 24)) & 0xFFFFFF)


@cache
def table_of(route: str, size: int) -> tuple[DataFrame, list[str], Any]:
    """The rows, their features and the Totals of their scores."""
    if route == "pylookup":
        lookups = jvm.sluice.benchmarks.Lookups
        numbers = Table.withRows(size)
        return DataFrame(lookups.ids(numbers), spark), ["id"], Totals.sum(Totals.of(lookups.expected(numbers)))
    if route == "chat":
        words = F.least(F.exp(4.6 + 1.2 * F.randn(1)), F.lit(6000)).cast("int")
        texts = spark.range(0, size, 1, 2).select(F.col("id").cast("string"), words.alias("words"))
        texts = texts.selectExpr("id", "concat(id, repeat(' word', words)) as text").cache()
        checksum = F.crc32(F.concat(F.lit(PROMPT.removesuffix("{text}")), "text").cast("binary")) % 2**20
        return texts, ["text"], Totals.sum(Totals.of(texts.withColumn("score", checksum.cast("float"))._jdf))
    if route != "churn":
        vectors = Table.withRows(size)
        return DataFrame(vectors.cached(), spark), ["vector"], vectors.expected()
    known = customers.read(spark, customers.generate(Path(f"customers-{psutil.Process().pid}.csv")))
    pool = [(*customer, expected_score(customer)) for customer in known.collect()]
    copies = spark.range(0, size // len(pool), 1, 2)
    rows = copies.crossJoin(F.broadcast(spark.createDataFrame(pool, known.schema.add("score", FloatType()))))
    rows = rows.withColumn("id", F.concat("customerID", "id"))
    table = rows.select("id", *customers.FEATURES).cache()
    table.count()
    return table, customers.FEATURES, Totals.sum(Totals.of(rows._jdf))


def with_udf(table: DataFrame, features: list[str], url: str, batch_size: int) -> DataFrame:
    def connect() -> Callable[..., Any]:
        import numpy as np
        import requests

        session = requests.Session()
        session.trust_env = False  # or it would look for proxies and credentials on every request

        def predict(*columns: Any) -> Any:
            data = list(zip(*(column.tolist() for column in columns), strict=True))
            body = orjson.dumps({"dataframe_split": {"columns": features, "data": data}})
            reply = session.post(url, body, headers={"Content-Type": "application/json"})
            reply.raise_for_status()
            return np.array(orjson.loads(reply.content)["predictions"], np.float32)

        # predict_batch_udf counts the parameters.
        vars(predict)["__signature__"] = Signature([Parameter(name, Parameter.POSITIONAL_ONLY) for name in features])
        return predict

    return table.withColumn(
        "score", predict_batch_udf(connect, return_type=FloatType(), batch_size=batch_size)(*features)
    )


def with_arrow(table: DataFrame, features: list[str], url: str, batch_size: int) -> DataFrame:
    def predict(batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
        parts = urlsplit(url)
        with closing(HTTPConnection(parts.netloc)) as connection:
            for columns in batches:
                rows = list(zip(*(column.to_numpy(zero_copy_only=False).tolist() for column in columns), strict=True))
                scores = []
                for start in range(0, len(rows), batch_size):
                    split = {"columns": features, "data": rows[start : start + batch_size]}
                    body = orjson.dumps({"dataframe_split": split})
                    connection.request("POST", parts.path, body, {"Content-Type": "application/json"})
                    scores += orjson.loads(connection.getresponse().read())["predictions"]
                yield pa.array(scores, pa.float32())

    as_udf: Any = vars(F)["arrow_udf"]
    return table.withColumn("score", as_udf(predict, FloatType())(*features))


def with_aiohttp(table: DataFrame, url: str, connections: int) -> DataFrame:
    def look_up(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        async def connect() -> aiohttp.ClientSession:
            return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=connections))

        async def work(waiting: Iterator[tuple[int, str]], scores: list[float]) -> None:
            for row, user in waiting:
                async with session.get(start + quote(user, safe=""), raise_for_status=True) as reply:
                    scores[row] = orjson.loads(await reply.read())["score"]

        async def score(ids: list[str]) -> list[float]:
            waiting, scores = enumerate(ids), [0.0] * len(ids)
            await asyncio.gather(*(work(waiting, scores) for _ in range(connections)))
            return scores

        start = url.removesuffix("{id}")
        with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
            session = runner.run(connect())
            for batch in batches:
                yield pd.Series(runner.run(score(batch.tolist())), dtype="float32")
            runner.run(session.close())

    as_udf: Any = pandas_udf
    return table.withColumn("score", as_udf(look_up, FloatType())("id"))


def with_chat(table: DataFrame, url: str, tuning: dict[str, str]) -> DataFrame:
    if not tuning:
        return Scorer(url, prompt=PROMPT).score(table, "text")
    tasks = spark.sparkContext.defaultParallelism
    ask = asker(url, PROMPT, int(tuning["concurrency"]) // tasks, float(tuning["tokensPerMinute"]) / tasks)
    as_udf: Any = pandas_udf
    return table.withColumn("score", as_udf(ask, "string")("text"))


def cpu_seconds() -> float:
    """This process's, the JVM's and the Python workers', with those that have ended."""
    me = psutil.Process()
    return float(sum(sum(process.cpu_times()[:4]) for process in [me, *me.children(recursive=True)]))


@cache
def plan(client: str, route: str, url: str, table_rows: int, *assignments: str) -> Any:
    options = dict(assignment.split("=", 1) for assignment in assignments)
    table, features, _ = table_of(route, table_rows)
    if route == "chat":
        return Totals.of(with_chat(table, url, options).withColumn("score", F.col("score").cast("float"))._jdf)
    if client in ("udf", "arrow"):
        return Totals.of(
            (with_udf if client == "udf" else with_arrow)(table, features, url, int(options["batchSize"]))._jdf
        )
    if client == "aiohttp":
        return Totals.of(
            with_aiohttp(table, url, int(options["concurrency"]) // spark.sparkContext.defaultParallelism)._jdf
        )
    options |= {"outputName": "score"} if route == "pylookup" else {}
    return Totals.of(Scorer(url, outputType="float", **options).score(table, features)._jdf)


for line in sys.stdin:
    client, route, url, wanted_rows, table_rows, *assignments = line.rstrip("\n").split("\t")
    wanted = table_of(route, int(table_rows))[-1]
    query = plan(client, route, url, int(table_rows), *assignments)
    passes = max(1, round(int(wanted_rows) / wanted.count()))
    start, cpu_before = time.monotonic(), cpu_seconds()
    for _ in range(passes):
        if (found := Totals.sum(query)) != wanted:
            sys.exit(f"Found {found} in place of {wanted}")
    print(passes * wanted.count(), time.monotonic() - start, cpu_seconds() - cpu_before, flush=True)
