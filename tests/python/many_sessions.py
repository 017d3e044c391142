"""Prints what a Connect server's executor holds after one session has scored and ended, and after 50 more."""

import json
import subprocess
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from sluice import Scorer

port, server = sys.argv[1:]


class Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # which keeps connections open

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))


model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=model.serve_forever, daemon=True).start()
scorer = Scorer(f"http://127.0.0.1:{model.server_port}/score", concurrency=4)
# PySpark 3.5 hangs if the garbage collector closes a session on one of its client's threads, so none is dropped.
sessions = []


def use_a_session():
    spark = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").create()
    sessions.append(spark)
    assert spark.range(1000).select(F.sum(scorer("id"))).collect()[0][0] == 499500
    spark.stop()


def held():
    # as_dict gives None for a child that has just ended, where cmdline() raises.
    children = psutil.Process(int(server)).children(True)
    (executor,) = (one for one in children if "ExecutorBackend" in str(one.as_dict(["cmdline"])))
    deadline = time.monotonic() + 30
    while (
        len(ours := [name for name in threads(executor) if name.startswith("sluice")]) > 1
        and time.monotonic() < deadline
    ):
        time.sleep(0.5)
    return {
        "threads": ours,
        "all threads": Counter(name.rstrip("-0123456789") for name in threads(executor)),
        "libraries": len({part.path for part in executor.memory_maps() if "libsluice" in part.path}),
        "sockets to the model": sum(model.server_port in one.raddr for one in executor.net_connections()),
        "all sockets": len(executor.net_connections()),
        "resident MiB": executor.memory_info().rss >> 20,
    }


def threads(process):
    return subprocess.check_output(["ps", "-Lo", "comm=", str(process.pid)], text=True).splitlines()


use_a_session()
first = held()
for _ in range(50):
    use_a_session()
print(json.dumps([first, held()]))
