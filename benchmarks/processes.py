"""The load server and the client JVMs, each in a process of its own."""

import json
import os
import shlex
import subprocess
import sys
import urllib.parse
import urllib.request
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parent.parent


class Process:
    """A child that answers in lines. It runs in the working directory, and is killed at the end of a `with`."""

    def __init__(self, command: Sequence[str | Path], name: str) -> None:
        self.log = Path(f"{name}.log")
        with self.log.open("a") as log:
            self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True)
        self.proc = Path("/proc", str(self.child.pid))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.child.kill()
        self.child.communicate()

    def read_line(self) -> str:
        assert self.child.stdout
        if line := self.child.stdout.readline():
            return str(line)
        raise SystemExit(f"{self.log.stem} ended with status {self.child.wait()}:\n{self.log.read_text()[-8000:]}")

    def status(self, field: str) -> int:
        """A number from /proc/PID/status, such as Threads or VmRSS (in KiB)."""
        fields = dict(line.split(":", 1) for line in (self.proc / "status").read_text().splitlines())
        return int(fields[field].split()[0])

    def threads_named(self, prefix: str) -> int:
        count = 0
        for thread in (self.proc / "task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                count += (thread / "comm").read_text().startswith(prefix)
        return count

    def sockets(self) -> int:
        count = 0
        for descriptor in (self.proc / "fd").iterdir():
            with suppress(FileNotFoundError):
                count += str(descriptor.readlink()).startswith("socket:")
        return count


class LoadServer(Process):
    """Takes the settings that server/model.hpp lists."""

    def __init__(self, **settings: object) -> None:
        program = ROOT / "build/release/benchmarks/server/load_server"
        super().__init__([program, *(f"{name}={value}" for name, value in settings.items())], "server")
        self.origin = f"{'https' if 'certificate' in settings else 'http'}://127.0.0.1:{int(self.read_line())}"
        self.url = f"{self.origin}/score"

    def cpu_seconds(self) -> float:
        user, system = (self.proc / "stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def stats(self) -> dict[str, int]:
        return dict(json.loads(self._call("/stats", None)))

    def change(self, **settings: object) -> None:
        self._call(f"/settings?{urllib.parse.urlencode(settings)}", b"")

    def _call(self, target: str, body: bytes | None) -> bytes:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.origin + target, body) as reply:
            return bytes(reply.read())


@dataclass(frozen=True)
class Run:
    rows: int
    seconds: float
    cpu_seconds: float

    @property
    def rate(self) -> float:
        return self.rows / self.seconds

    @property
    def cpu_nanos(self) -> float:
        return 1e9 * self.cpu_seconds / self.rows


class Client(Process):
    """A JVM that scores with `sluice`, `akka` or `pyspark` by one of the routes of client/Client.scala, and checks every run."""

    def __init__(self, name: str, route: str, *, heap: str, table_rows: int = 0, main: str = "Client") -> None:
        self.name, self.route = name, route
        jars = [
            os.environ["SLUICE_JAR"],
            *(ROOT / "build/jvm/benchmarks/target/classpath.txt").read_text().splitlines(),
        ]
        # The whole heap is resident from the start, so that neither CPU nor memory figures hold its growth.
        options = [f"-Xms{heap}", f"-Xmx{heap}", "-XX:+AlwaysPreTouch", f"-Dtable.rows={table_rows}"]
        if route != "iterator":
            jars.insert(0, f"{os.environ['SPARK_HOME']}/jars/*")
            options += (ROOT / "tests/jvm/spark-java.options").read_text().split()
            options += ["-Dspark.ui.enabled=false", f"-Dspark.local.dir={Path.cwd()}"]
            options += [f"-Dlog4j2.configurationFile={ROOT}/examples/log4j2.properties"]
        command = ["java", *options, "-cp", os.pathsep.join(jars), f"sluice.benchmarks.{main}"]
        if name == "pyspark":
            submit = ["--master", "local[2]", "--driver-memory", heap, "--driver-class-path", os.pathsep.join(jars[1:])]
            submit += ["--driver-java-options", " ".join(flag for flag in options if not flag.startswith("-Xmx"))]
            path = os.pathsep.join([str(ROOT / "python"), str(Path(os.environ["SPARK_HOME"]).parent)])
            command = ["env", f"PYSPARK_SUBMIT_ARGS={shlex.join(submit)} pyspark-shell", f"PYTHONPATH={path}"]
            command += [sys.executable, str(ROOT / "benchmarks/pyspark_client.py")]
        super().__init__(command, name)

    def run(self, urls: Sequence[str], rows: float, **options: object) -> Run:
        fields = [self.name, self.route, ",".join(urls), max(1, round(rows))]
        print(
            *fields, *(f"{key}={value}" for key, value in options.items()), sep="\t", file=self.child.stdin, flush=True
        )
        scored, seconds, cpu_seconds = self.read_line().split()
        return Run(int(scored), float(seconds), float(cpu_seconds))

    def warm_up(self, urls: Sequence[str], seconds: float, **options: object) -> float:
        """Scores for about this long in growing runs, and gives the last one's rows a second."""
        last = self.run(urls, 1000, **options)
        spent = 0.0
        while spent < seconds:
            last = self.run(urls, min(10 * last.rows, last.rate * seconds / 3), **options)
            spent += last.seconds
        return last.rate
