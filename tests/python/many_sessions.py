"""Prints what a Connect server's executor holds after one session has scored and ended, and after 50 more."""

import json
import subprocess
import sys
import time

import psutil
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from sluice import Scorer

port, server, url = sys.argv[1:]


def use_a_session():
    spark = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").create()
    rows = spark.range(1000).select(F.array_repeat(F.col("id").cast("float"), 30).alias("vector"))
    assert rows.select(F.count(Scorer(url)("vector"))).collect()[0][0] == 1000
    spark.stop()


def held():
    (executor,) = (one for one in psutil.Process(int(server)).children(True) if "ExecutorBackend" in str(one.cmdline()))
    deadline = time.monotonic() + 30
    while len(ours := [name for name in threads(executor) if name.startswith("sluice")]) > 1 and time.monotonic() < deadline:
        time.sleep(0.5)
    return {
        "threads": ours,
        "all threads": executor.num_threads(),
        "libraries": len({part.path for part in executor.memory_maps() if "libsluice" in part.path}),
        "sockets": len(executor.net_connections()),
        "resident MiB": executor.memory_info().rss >> 20,
    }


def threads(process):
    return subprocess.check_output(["ps", "-Lo", "comm=", str(process.pid)], text=True).split()


use_a_session()
first = held()
for _ in range(50):
    use_a_session()
print(json.dumps([first, held()]))
