"""Child JVMs on the packaged jar. Every run is checked for JNI warnings and crashes."""

import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import CACHE, ROOT, VERSION
from harness.processes import process_group, tail

# Short runs on few cores finish sooner without the optimizing compiler.
JVM_OPTIONS = ["-Xcheck:jni", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8"]
SPARK_JAVA_OPTIONS = (ROOT / "tests/jvm/spark-java.options").read_text().split()
SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "4",
    "spark.driver.defaultJavaOptions": " ".join(JVM_OPTIONS),
    "spark.executor.defaultJavaOptions": " ".join(JVM_OPTIONS),
}
JNI_COMPLAINT = re.compile(
    r"^(WARNING in native method|FATAL ERROR in native method|WARNING: JNI|Warning: Calling other JNI|Warning: SIG\w+ "
    r"handler).*(\n\s+at .*)*",
    re.MULTILINE,
)
OUR_NATIVE_FRAME = re.compile(r"at sluice\.internal\.(Native|Library)\b")


def conf_flags(conf: dict) -> list[str]:
    return [part for key, value in (SETTINGS | conf).items() for part in ("--conf", f"{key}={value}")]


@dataclass(frozen=True)
class Run:
    """A JVM that has ended. Its output and its executors' are stdout and stderr together."""

    status: int
    directory: Path

    @property
    def output(self) -> str:
        return (self.directory / "jvm.log").read_text(errors="replace")

    @property
    def executor_output(self) -> str:
        return "\n".join(log.read_text(errors="replace") for log in self.directory.glob("spark/work/*/*/std*"))

    def assert_passed(self, suite: str) -> None:
        """For a run of sluice.testing.SuiteRunner."""
        count, _, failures = (self.directory / suite).read_text().partition("\n")
        if failures:
            pytest.fail(f"{failures}\nThe JVM's output is in {self.directory}/jvm.log", pytrace=False)
        assert int(count) > 0, f"No test ran. {tail(self.directory / 'jvm.log')}"

    def jni_complaints(self) -> list[str]:
        found = [match.group() for match in JNI_COMPLAINT.finditer(self.output + "\n" + self.executor_output)]
        # Java 8's launcher, the JDK and Spark's own native libraries draw warnings too: the frames tell whose one is.
        return [text for text in found if text.startswith(("FATAL", "Warning: SIG")) or OUR_NATIVE_FRAME.search(text)]


@dataclass(frozen=True)
class Spark:
    """One Spark version, with the Java and the jars that go with it."""

    version: str

    @property
    def line(self) -> str:
        return f"spark{self.version[0]}"

    @property
    def scala(self) -> str:
        return "2.12" if self.line == "spark3" else "2.13"

    @property
    def home(self) -> Path:
        return CACHE / f"spark-{self.version}" / "pyspark"

    @property
    def java_home(self) -> Path:
        return CACHE / "java8" if self.line == "spark3" else Path(os.environ["JAVA_HOME"])

    @property
    def jar(self) -> Path:
        name = "spark3.5" if self.line == "spark3" else "spark4"
        return ROOT / "dist" / f"sluice-{name}_{self.scala}-{VERSION}.jar"

    @property
    def test_jar(self) -> Path:
        return ROOT / "build/jvm" / self.line / "target/tests.jar"

    @property
    def suites(self) -> list[str]:
        return self.test_jar.with_name("suites.txt").read_text().split()

    @property
    def env(self) -> dict[str, str]:
        return {
            "JAVA_HOME": str(self.java_home),
            "SPARK_HOME": str(self.home),
            "SPARK_SCALA_VERSION": self.scala,
            "SPARK_LOCAL_IP": "127.0.0.1",
        }

    def home_in(self, directory: Path) -> Path:
        """Workers write under the Spark home, so each run has its own."""
        home = directory / "spark"
        home.mkdir()
        for part in ("bin", "jars", "python"):
            (home / part).symlink_to(self.home / part)
        return home

    def library(self, pattern: str) -> Path:
        """The one jar of this Spark that matches, such as `scala-library-*`."""
        (jar,) = (self.home / "jars").glob(pattern)
        return jar


SPARKS = [Spark(version) for version in os.environ["SLUICE_SPARK"].split()]
NEWEST_OF_EACH_LINE = list({spark.line: spark for spark in SPARKS}.values())


class Launcher:
    """Runs main classes of the test jar, each in a new working directory under `directory`.

    Both ways of running take `env`, `timeout` (seconds) and `status` (the exit status to expect, or None for any).
    """

    def __init__(self, directory: Path):
        self.directory = directory

    def java(self, spark: Spark, main: str, *args, with_spark=False, classpath=(), options=(), prefix=(), **run) -> Run:
        """Plain `java`, with only the Scala library beside our jars unless `with_spark`. `prefix` wraps the command."""
        libraries = spark.home / "jars/*" if with_spark else spark.library("scala-library-*")
        path = os.pathsep.join(map(str, [spark.jar, spark.test_jar, libraries, *classpath]))
        options = [*JVM_OPTIONS, *(SPARK_JAVA_OPTIONS if with_spark else []), "-Xmx2g", *options]
        command = [*prefix, spark.java_home / "bin/java", *options, "-cp", path, main, *args]
        return self._run(command, self._new_directory(), spark.env, **run)

    def submit(self, spark: Spark, main: str | None, *args, master="local[2]", conf=None, app=None, **run) -> Run:
        """`spark-submit --jars sluice.jar APP`; APP is the test jar unless given, and may be a script or `spark.jar`.

        `master="local-cluster[2,1,1024]"` gives two executor processes.
        """
        directory = self._new_directory()
        home = spark.home_in(directory)
        command = [home / "bin/spark-submit", "--master", master, *conf_flags(conf or {})]
        command += ["--class", main] if main else []
        command += ["--jars", spark.jar] if app != spark.jar else []
        command += [app or spark.test_jar, *args]
        return self._run(command, directory, spark.env | {"SPARK_HOME": home}, **run)

    def _new_directory(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="jvm-", dir=self.directory))

    @staticmethod
    def _run(command, directory: Path, base_env, *, env=None, timeout=300, status=0) -> Run:
        log = directory / "jvm.log"
        with process_group(command, log, env=base_env | (env or {})) as process:
            try:
                run = Run(process.wait(timeout), directory)
            except subprocess.TimeoutExpired:
                last_words = tail(log)
                process.send_signal(signal.SIGQUIT)
                time.sleep(2)
                pytest.fail(f"Still running after {timeout} s; the log now ends with a thread dump. {last_words}")
        crashes = list(directory.rglob("hs_err_pid*.log"))
        assert not crashes, f"The JVM crashed: {crashes}. {tail(log)}"
        assert not run.jni_complaints(), "\n".join(run.jni_complaints()[:5])
        assert status in (None, run.status), f"Exit status {run.status}. {tail(log)}"
        return run
