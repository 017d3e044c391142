"""The ready job with a cache, on executor processes that are killed, and the cache's files on S3A."""

import contextlib
import os
import random
import signal
import threading
import time
import urllib.request
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from harness import CACHE, ROOT
from harness.jvm import Spark, conf_flags
from harness.processes import executors_of, process_group, tail
from harness.servers import free_port, serve

pytestmark = pytest.mark.release

DISTINCT = 16_000
MOST_LOST_SECONDS = 10


@pytest.fixture
def model():
    """Gives each row its own value, 20 requests a second on each connection. `times` has when, for each row."""
    times = defaultdict(list)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def handle(self):
            with contextlib.suppress(ConnectionError):
                super().handle()

        def do_PUT(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            time.sleep(0.05)
            for row in np.frombuffer(body, "<f4"):
                times[int(row)].append(time.monotonic())
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.times = times
        yield server
        server.shutdown()


@pytest.mark.parametrize("is_routed", [False, True], ids=["alone", "as a fallback's two deployments"])
def test_a_kill_costs_the_last_seconds_at_most(newest_spark, model, tmp_path, is_routed):
    chance = random.Random(os.environ.get("SLUICE_SEED", "1"))
    values = [chance.randrange(DISTINCT) for _ in range(DISTINCT)] + list(range(DISTINCT))
    (tmp_path / "rows").mkdir()
    for part in range(4):
        (tmp_path / f"rows/{part}.csv").write_text("x\n" + "".join(f"{value}\n" for value in values[part::4]))
    home, log = newest_spark.home_in(tmp_path), tmp_path / "job.log"
    command = [home / "bin/spark-submit", "--master", "local-cluster[2,1,1024]", *conf_flags({}), newest_spark.jar]
    url, down = f"http://127.0.0.1:{model.server_port}/score", f"http://127.0.0.1:{free_port()}/score"
    command += ["--url", down if is_routed else url, "--input", "rows", "--input-format", "csv"]
    if is_routed:
        routing = (f"url={url}", f"deployment.b.url={url}", "concurrency=1")
        command += [f"--option=fallback.{option}" for option in routing]
    command += ["--features", "x", "--output", "scored.csv", "--overwrite"]
    command += [f"--option={option}" for option in ("cache=answers", "batchSize=4", "concurrency=2")]
    env, kills = newest_spark.env | {"SPARK_HOME": home}, []

    def run(*victims):
        with process_group(command, log, env=env) as job:
            for victim in victims:
                due = len(model.times) + chance.randrange(2500, 4500)
                while len(model.times) < due:
                    assert job.poll() is None, tail(log)
                    time.sleep(0.01)
                kills.append(time.monotonic())
                if victim == "executor":
                    os.kill(chance.choice(executors_of(job.pid)), signal.SIGKILL)
                else:
                    os.killpg(job.pid, signal.SIGKILL)
            return job.wait(600)

    run("executor", "application")
    assert run("executor") == 0, tail(log)

    scored = [
        line.split(",") for part in (tmp_path / "scored.csv").glob("*.csv") for line in part.read_text().split()[1:]
    ]
    assert sorted((int(x), float(score)) for x, score in scored) == [(value, value) for value in sorted(values)]
    lost = [answered for times in model.times.values() for answered in times[:-1]]
    ages = [min(abs(kill - answered) for kill in kills) for answered in lost]
    print(f"{len(lost)} rows were sent again, the oldest answered {max(ages):.1f} s before a kill.")
    assert max(ages) < MOST_LOST_SECONDS

    model.times.clear()
    assert run() == 0, tail(log)
    assert not model.times


def test_the_store_works_on_s3a(launch, tmp_path):
    port = free_port()
    command = [CACHE / "python-moto/bin/moto_server", "-H", "127.0.0.1", "-p", port]
    with serve(command, port, tmp_path, ready_path="/moto-api/") as moto:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            urllib.request.Request(moto.url("/answers"), method="PUT")
        ).close()
        settings = {"endpoint": moto.url(""), "path.style.access": "true", "access.key": "test", "secret.key": "test"}
        settings["aws.credentials.provider"] = "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"
        options = [f"-Dspark.hadoop.fs.s3a.{key}={value}" for key, value in settings.items()]
        names = ["Store", "Cost", "Protocols", "Actions", "Modes", "Forget"]
        suites = [f"sluice.spark.Cache{name}Suite" for name in names]
        run = launch.java(
            Spark("3.5.10"),
            "sluice.testing.SuiteRunner",
            *[".", "", *suites],
            with_spark=True,
            classpath=[CACHE / "s3a-3.5.10/*"],
            options=[*options, "-Dsluice.caches=s3a://answers", f"-Dsluice.checkout={ROOT}"],
            timeout=1800,
        )
    for suite in suites:
        run.assert_passed(suite)
    assert "PUT /answers/" in moto.log.read_text()
