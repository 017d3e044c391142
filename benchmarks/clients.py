"""The programs that score rows, each in a process of its own."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from processes import NATIVE, ROOT, LoadServer, Process, Run

PYTHON_ROUTES = ("pyspark", "churn", "pylookup", "chat")


@dataclass(frozen=True)
class Build:
    """One state of Sluice: its two jars, and the directory of its Python package."""

    spark3: Path
    spark4: Path
    python: Path

    @classmethod
    def of_working_tree(cls) -> Self:
        jar = Path(os.environ["SLUICE_JAR"])
        return cls(jar.with_name(jar.name.replace("spark4_2.13", "spark3.5_2.12")), jar, ROOT / "python")

    @classmethod
    def of_earlier_commit(cls) -> Self:
        """As tools/history.sh leaves it."""
        directory = Path(os.environ["SLUICE_EARLIER_BUILD"])
        return cls(directory / "spark3.jar", directory / "spark4.jar", directory / "python")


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
        build: Build | None = None,
    ) -> None:
        self.name, self.route, self.table_rows = name, route, table_rows
        heap = heap or ("1g" if route == "iterator" else "3g")
        build = build or Build.of_working_tree()
        project, jar, spark = "benchmarks", build.spark4, Path(os.environ["SPARK_HOME"])
        if route == "synapse":
            project, main, jar = "synapse", "SynapseClient", build.spark3
            spark = Path(os.environ["SLUICE_CACHE"], "spark-3.5.10", "pyspark")
        jars = [str(jar), *(ROOT / "build/jvm" / project / "target/classpath.txt").read_text().splitlines()]
        # The whole heap is resident from the start, so that neither CPU nor memory figures hold its growth.
        options = [f"-Xms{heap}", "-XX:+AlwaysPreTouch"]
        if name == "netty":
            jars.append(f"{spark}/jars/*")
            options += ["-Dio.netty.buffer.checkAccessible=false", "-Dio.netty.buffer.checkBounds=false"]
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
            path = os.pathsep.join(map(str, [build.python, ROOT / "examples", spark.parent]))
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

    ROUTES = ("dataframe", "typed", "parquet", "mixed", "embeddings", "lookup")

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
