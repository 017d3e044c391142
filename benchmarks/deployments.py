"""Prints the rate of one scorer on three deployments whose quotas it is not told."""

import argparse
import json
import os
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pyspark.sql import SparkSession

from measure import print_table
from processes import scratch
from sluice import Scorer

QUOTAS = (10, 20, 40)
ANSWER = json.dumps({"choices": [{"message": {"content": "Yes."}, "finish_reason": "stop"}]}).encode()


class Deployment(ThreadingHTTPServer):
    """Its quota is a bucket that holds one second's requests."""

    request_queue_size = 1024

    def __init__(self, quota: int, latency: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1/chat/completions"
        self.quota, self.latency, self.left, self.filled_at = quota, latency, float(quota), time.monotonic()
        self.admitted: list[float] = []
        self.refused = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def admits(self) -> bool:
        with self.lock:
            now = time.monotonic()
            self.left, self.filled_at = min(self.quota, self.left + (now - self.filled_at) * self.quota), now
            if self.left < 1:
                self.refused += 1
                return False
            self.left -= 1
            self.admitted.append(now)
            return True


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Deployment

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        status, body = (200, ANSWER) if self.server.admits() else (429, b"{}")
        time.sleep(self.server.latency if status == 200 else 0)
        self.wfile.write(b"HTTP/1.1 %d \r\nContent-Length: %d\r\n\r\n%b" % (status, len(body), body))


def measure(spark: SparkSession, rows: int, partitions: int, latency: float) -> list[str]:
    with ExitStack() as stack:
        first, *others = servers = [stack.enter_context(Deployment(quota, latency)) for quota in QUOTAS]
        for server in servers:
            stack.callback(server.shutdown)
        scorer = Scorer(first.url, model="m", deployment={f"q{each.quota}": {"url": each.url} for each in others})
        scorer.score(spark.range(0, rows, 1, partitions).selectExpr("string(id) AS text"), "text").collect()
        rate = rows / (time.monotonic() - min(server.admitted[0] for server in servers))
    refused = sum(server.refused for server in servers)
    shares = " / ".join(f"{len(server.admitted):,}" for server in servers)
    figures = [f"{rate:.1f}", f"{rate / sum(QUOTAS):.0%}", f"{refused / (rows + refused):.1%}"]
    return [f"{latency:g} s", str(partitions), shares, *figures]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench deployments", description=__doc__)
    parser.add_argument("--rows", type=int, default=4200)
    rows = parser.parse_args().rows
    settings = {"spark.driver.extraClassPath": os.environ["SLUICE_JAR"], "spark.ui.showConsoleProgress": "false"}
    builder = SparkSession.builder.master("local[2]").config(map={**settings, "spark.ui.enabled": "false"})
    with scratch(), builder.getOrCreate() as spark:
        heading = ["Latency", "Partitions", "Answers of each", "Rows/s", "Of the quotas' sum", "Refused"]
        print_table(heading, (measure(spark, rows, *case) for case in [(2, 0.05), (2, 1.0), (8, 0.3)]))


if __name__ == "__main__":
    main()
