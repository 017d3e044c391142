"""Scores the cached table of client/Tables.scala from Python, and answers as client/Client.scala does."""

import sys
import time
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sluice import Scorer

spark = SparkSession.builder.getOrCreate()
jvm: Any = spark._jvm
table = DataFrame(jvm.sluice.benchmarks.Tables.cached(), spark)
rows, checksum = (jvm.sluice.benchmarks.Tables.expected().getLong(i) for i in range(2))


def cpu_seconds() -> float:
    """The JVM's and this process's. Spark starts no Python worker."""
    return float(jvm.sluice.benchmarks.Client.cpuSeconds()) + time.process_time()


for line in sys.stdin:
    _, _, urls, wanted, *options = line.rstrip("\n").split("\t")
    scorer = Scorer(urls.split(","), outputType="float", **dict(option.split("=", 1) for option in options))
    passes = max(1, round(int(wanted) / rows))
    start, cpu_before = time.monotonic(), cpu_seconds()
    for _ in range(passes):
        (found,) = scorer.score(table, "vector").select(F.count(F.lit(1)), F.sum(F.hash("id", "score"))).collect()
        if tuple(found) != (rows, checksum):
            sys.exit(f"Wrong scores: the count and checksum are {tuple(found)}, not {rows, checksum}")
    print(passes * rows, time.monotonic() - start, cpu_seconds() - cpu_before, flush=True)
