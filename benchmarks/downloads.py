"""Prints the CPU that Sluice and Daft's `download` take for files of 100 kB from many loopback hosts."""

import argparse
import getpass
import os
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from measure import print_machine, print_table, with_spread
from processes import Process, scratch
from sluice import Scorer

FILE_BYTES = 100_000
# It downloads all the URLs, and gives their bytes in all.
type Client = Callable[[], int]


@contextmanager
def serve_file(hosts: list[str]) -> Iterator[int]:
    """One nginx process, at the port that it gives on each host."""
    with socket.create_server((hosts[0], 0)) as probe:
        port = int(probe.getsockname()[1])
    Path("file").write_bytes(os.urandom(FILE_BYTES))
    listen = " ".join(f"listen {host}:{port};" for host in hosts)
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    Path("nginx.conf").write_text(f"""
        daemon off; master_process off; user {getpass.getuser()}; pid nginx.pid; events {{ worker_connections 8192; }}
        http {{ {temporary} access_log off; sendfile on; server {{ {listen} root {Path.cwd()}; }} }}""")
    program = Path(os.environ["SLUICE_CACHE"], "nginx/sbin/nginx")
    with Process([program, "-p", Path.cwd(), "-e", "stderr", "-c", "nginx.conf"], "nginx") as server:
        while server.child.poll() is None:
            with suppress(OSError), socket.create_connection((hosts[-1], port)):
                break
            time.sleep(0.1)
        else:
            raise SystemExit(server.log.read_text())
        yield port


def with_daft(urls: list[str]) -> Client:
    os.environ.update(DAFT_ANALYTICS_ENABLED="0", SCARF_NO_ANALYTICS="true", DO_NOT_TRACK="true")
    os.environ.update(DAFT_PROGRESS_BAR="0", NO_PROXY="*", no_proxy="*", AWS_EC2_METADATA_DISABLED="true")
    import daft

    table = daft.from_pydict({"url": urls})
    size = daft.functions.length(daft.functions.download(daft.col("url"))).alias("size")
    return lambda: int(table.select(size).sum("size").to_pydict()["size"][0])


def with_sluice(spark: SparkSession, urls: list[str], hosts: list[str]) -> Client:
    Path("urls.txt").write_text("\n".join(urls))
    table = spark.read.text(str(Path("urls.txt").resolve())).toDF("url").repartition(2).cache()
    table.count()
    files = Scorer("{url}", allowHosts=hosts, replyFormat="binary")
    return lambda: int(files.score(table, "url").agg(F.sum(F.length("score"))).collect()[0][0])


def measure(client: Client, files: int) -> tuple[float, float]:
    """The microseconds of CPU for a file, in this process and in Spark's JVM together, and the files a second."""
    own = psutil.Process()
    processes = [own, *(child for child in own.children(recursive=True) if child.name() == "java")]

    def cpu_seconds() -> float:
        return float(sum(sum(process.cpu_times()[:2]) for process in processes))

    cpu, start = cpu_seconds(), time.monotonic()
    if client() != files * FILE_BYTES:
        raise SystemExit("A client did not get all the files whole.")
    return 1e6 * (cpu_seconds() - cpu) / files, files / (time.monotonic() - start)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench downloads", description=__doc__)
    parser.add_argument("--files", type=int, default=50_000, help="in each run")
    parser.add_argument("--hosts", type=int, default=100)
    parser.add_argument("--runs", type=int, default=5, help="by turns, after three that warm up")
    arguments = parser.parse_args()
    hosts = [f"127.1.{number // 250}.{number % 250 + 1}" for number in range(arguments.hosts)]
    settings = {"spark.driver.extraClassPath": os.environ["SLUICE_JAR"], "spark.ui.showConsoleProgress": "false"}
    builder = SparkSession.builder.master("local[2]").config(map={**settings, "spark.ui.enabled": "false"})
    print_machine()
    with scratch(), serve_file(hosts) as port, builder.getOrCreate() as spark:
        urls = [f"http://{hosts[row % len(hosts)]}:{port}/file?{row}" for row in range(arguments.files)]
        clients = {"Sluice": with_sluice(spark, urls, hosts), "Daft": with_daft(urls)}
        turns = [[measure(client, len(urls)) for client in clients.values()] for _ in range(3 + arguments.runs)]
    runs = dict(zip(clients, zip(*turns[3:], strict=True), strict=True))
    print_table(
        ["Client", "CPU for a file, µs", "Files a second"],
        ([name, *map(with_spread, zip(*own, strict=True))] for name, own in runs.items()),
    )
    sluice, daft = (statistics.median(cpu for cpu, _ in own) for own in runs.values())
    print(f"\nSluice takes {sluice / daft:.2f} of Daft's CPU.")
    print(f"In the first run, while the JVM compiles Spark, it takes {turns[0][0][0] / turns[0][1][0]:.2f}.")


if __name__ == "__main__":
    main()
