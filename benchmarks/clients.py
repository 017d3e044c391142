"""The programs that score rows, each in a process of its own."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from processes import NATIVE, ROOT, LoadServer, Process, Run

PYTHON_ROUTES = ("pyspark", "churn")


class Client(Process):
    """Scores as `name` by `route`, and checks every run. See client/Client.scala, synapse/ and pyspark_client.py."""

    def __init__(
        self,
        name: str,
        route: str,
        *,
        heap: str | None = None,
        table_rows: int = 0,
        slots: int = 2,
        partitions: int = 2,
        main: str = "Client",
    ) -> None:
        self.name, self.route, self.table_rows = name, route, table_rows
        heap = heap or ("1g" if route == "iterator" else "3g")
        project, jar, spark = "benchmarks", os.environ["SLUICE_JAR"], Path(os.environ["SPARK_HOME"])
        if route == "synapse":
            project, main, jar = "synapse", "SynapseClient", jar.replace("spark4_2.13", "spark3.5_2.12")
            spark = Path(os.environ["SLUICE_CACHE"], "spark-3.5.10", "pyspark")
        jars = [jar, *(ROOT / "build/jvm" / project / "target/classpath.txt").read_text().splitlines()]
        # The whole heap is resident from the start, so that neither CPU nor memory figures hold its growth.
        options = [f"-Xms{heap}", "-XX:+AlwaysPreTouch"]
        if route != "iterator":
            jars.insert(0, f"{spark}/jars/*")  # first, since it needs its own Scala library
            options += (ROOT / "tests/jvm/spark-java.options").read_text().split()
            options += [f"-Dtable.partitions={partitions}"]
            options += [f"-Dspark.master=local[{slots}]", "-Dspark.ui.enabled=false", f"-Dspark.local.dir={Path.cwd()}"]
            options += [f"-Dlog4j2.configurationFile={ROOT}/examples/log4j2.properties"]
        if route in PYTHON_ROUTES:
            submit = [
                "--master",
                f"local[{slots}]",
                "--driver-memory",
                heap,
                "--driver-java-options",
                " ".join(options),
            ]
            submit += ["--driver-class-path", os.pathsep.join(jars), "--conf", "spark.ui.showConsoleProgress=false"]
            path = os.pathsep.join(map(str, [ROOT / "python", ROOT / "examples", spark.parent]))
            command = ["env", f"PYSPARK_SUBMIT_ARGS={shlex.join(submit)} pyspark-shell", f"PYTHONPATH={path}"]
            command += [f"PYSPARK_PYTHON={sys.executable}", sys.executable, str(ROOT / "benchmarks/pyspark_client.py")]
        else:
            command = ["java", f"-Xmx{heap}", *options, "-cp", os.pathsep.join(jars), f"sluice.benchmarks.{main}"]
        super().__init__(command, name)

    def run(self, urls: Sequence[str], rows: float, /, **options: object) -> Run:
        fields = [self.name, self.route, ",".join(urls), max(1, round(rows)), self.table_rows]
        fields += [f"{key}={value}" for key, value in options.items()]
        print(*fields, sep="\t", file=self.child.stdin, flush=True)
        scored, *figures = self.read_line().split()
        return Run(int(scored), *map(float, figures))


class SparkClients(ExitStack):
    """One JVM for each client, kept from case to case, since Spark takes long to start and to warm up."""

    ROUTES = ("dataframe", "typed", "parquet", "embeddings")

    def __init__(self) -> None:
        super().__init__()
        self.started: dict[str, Client] = {}

    def get(self, name: str, route: str, table_rows: int) -> Client:
        if name not in self.started:
            self.started[name] = self.enter_context(Client(name, route))
            self.callback(self.started.pop, name)
        client = self.started[name]
        client.route, client.table_rows = route, table_rows
        return client


SPARK_CLIENTS = SparkClients()


def bare_socket(server: LoadServer, options: Mapping[str, object], rows: float) -> Run:
    size = int(str(options["batchSize"]))
    requests = max(1, round(rows / size))
    arguments = [server.port, options["concurrency"], size, requests]
    start = time.monotonic()
    cpu_seconds = float(subprocess.check_output([NATIVE / "bare_client", *map(str, arguments)]))
    return Run(requests * size, time.monotonic() - start, cpu_seconds)
