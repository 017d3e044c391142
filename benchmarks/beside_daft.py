"""Prints the CPU a row that Sluice and Daft take for the same requests."""

import argparse
import getpass
import os
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import psutil
from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F

import daft_clients
from measure import FULL, QUICK, Effort, print_machine, print_table
from processes import LoadServer, Process, Run, scratch
from sluice import Scorer
from turns import HEADING, Result, take_turns

FILE_BYTES = 100_000
HOSTS = [f"127.1.0.{number + 1}" for number in range(100)]
EMBEDDING_BATCH = 100


@dataclass(frozen=True)
class Case:
    """Each client makes a whole number of each text's answer, and weights it by the row's place."""

    title: str
    texts: list[str]
    numbers: list[int]
    scorer: Scorer
    number_of: Column
    rivals: Mapping[str, daft_clients.Query]
    batch_size: int = 1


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


def downloads(servers: ExitStack) -> Case:
    port = servers.enter_context(serve_file(HOSTS))
    urls = [f"http://{HOSTS[row % len(HOSTS)]}:{port}/file?{row}" for row in range(50_000)]
    scorer = Scorer("{text}", allowHosts=HOSTS, replyFormat="binary")
    rivals = {"download": daft_clients.sizes}
    return Case("Files of 100 kB from 100 hosts", urls, [FILE_BYTES] * len(urls), scorer, F.length("score"), rivals)


def few_downloads(servers: ExitStack) -> Case:
    case = downloads(servers)
    # Daft's default, where Sluice's is made for distant hosts.
    scorer = Scorer("{text}", allowHosts=HOSTS, replyFormat="binary", concurrency=32)
    return replace(case, title="The same, 32 at once", scorer=scorer)


def lookups(servers: ExitStack) -> Case:
    start, ids = f"{servers.enter_context(LoadServer()).origin}/users/", range(100_000)
    scorer = Scorer(start + "{text}", outputName="id", outputType="bigint", concurrency=daft_clients.CONNECTIONS)
    rivals = {"download": partial(daft_clients.lookups, start), "a UDF": partial(daft_clients.lookups_by_udf, start)}
    return Case("A GET for each row", [*map(str, ids)], [*ids], scorer, F.col("score"), rivals)


def reviews(count: int) -> list[str]:
    return [f"row {row}: {'a few more words ' * 25}" for row in range(count)]


def embeddings(servers: ExitStack) -> Case:
    base, texts = f"{servers.enter_context(LoadServer()).origin}/v1", reviews(50_000)
    scorer = Scorer(f"{base}/embeddings", model="m", batchSize=EMBEDDING_BATCH, concurrency=16)
    rivals = {"a UDF": partial(daft_clients.embeddings_by_udf, base, EMBEDDING_BATCH)}
    numbers = [row % 61 for row in range(len(texts))]  # as in server/formats.cpp
    return Case("Embeddings in base64", texts, numbers, scorer, F.col("score")[0], rivals, EMBEDDING_BATCH)


def chat(servers: ExitStack) -> Case:
    base, texts = f"{servers.enter_context(LoadServer()).origin}/v1", reviews(50_000)
    scorer = Scorer(f"{base}/chat/completions", model="m", concurrency=daft_clients.CONNECTIONS)
    rivals = {"a UDF": partial(daft_clients.answers_by_udf, base)}
    return Case("Chat", texts, [*range(len(texts))], scorer, F.col("score"), rivals)


CASES = {case.__name__: case for case in (downloads, few_downloads, lookups, embeddings, chat)}


def cpu_seconds(has_jvm: bool) -> float:
    """This process's, in which Daft runs, and for Sluice that of Spark's JVM too."""
    own = psutil.Process()
    jvms = [child for child in own.children(recursive=True) if has_jvm and child.name() == "java"]
    return float(sum(sum(process.cpu_times()[:2]) for process in [own, *jvms]))


def measure(query: Callable[[], int], case: Case, has_jvm: bool, rows: float) -> Run:
    wanted = sum(row * number for row, number in enumerate(case.numbers))
    passes = max(1, round(rows / len(case.texts)))
    cpu, start = cpu_seconds(has_jvm), time.monotonic()
    for _ in range(passes):
        if (found := query()) != wanted:
            raise SystemExit(f"Found {found} in place of {wanted}")
    return Run(passes * len(case.texts), time.monotonic() - start, cpu_seconds(has_jvm) - cpu)


def compare(spark: SparkSession, case: Case, effort: Effort, is_cold: bool) -> Iterator[Result]:
    path = Path("texts.csv").resolve()
    path.write_text("".join(f"{row},{text}\n" for row, text in enumerate(case.texts)))
    table = spark.read.csv(str(path), "row long, text string").repartition(2).cache()
    table.count()

    def with_sluice() -> int:
        total = F.sum(F.col("row") * case.number_of.cast("long"))
        return int(case.scorer.score(table, "text").agg(total).collect()[0][0])

    queries: dict[str, Callable[[], int]] = {"sluice": with_sluice}
    queries |= {name: daft_clients.weighted_sum(query, case.texts) for name, query in case.rivals.items()}
    contenders = {name: partial(measure, query, case, name == "sluice") for name, query in queries.items()}
    first = {name: [contender(1)] for name, contender in contenders.items()}
    measured = {case.title: take_turns(effort, contenders)} | ({"The same, in a new JVM": first} if is_cold else {})
    for title, runs in measured.items():
        for name in case.rivals:
            yield Result(title, case.batch_size, f"Daft, {name}", True, runs["sluice"], runs[name])
    table.unpersist(blocking=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench daft", description=__doc__)
    parser.add_argument("cases", nargs="*", choices=CASES, metavar="CASE", help=f"{', '.join(CASES)}; without any, all")
    parser.add_argument("--quick", action="store_true", help="short, cold runs that only show that a case works")
    arguments = parser.parse_args()
    # A pass takes seconds, and Spark's planner is compiled only after several.
    effort = QUICK if arguments.quick else replace(FULL, steady_seconds=6)
    settings = {"spark.driver.extraClassPath": os.environ["SLUICE_JAR"], "spark.ui.showConsoleProgress": "false"}
    builder = SparkSession.builder.master("local[2]").config(map={**settings, "spark.ui.enabled": "false"})
    print_machine()

    def rows(spark: SparkSession) -> Iterator[list[str]]:
        for place, name in enumerate(arguments.cases or CASES):
            with ExitStack() as servers:
                yield from (result.cells() for result in compare(spark, CASES[name](servers), effort, place == 0))

    with scratch(), builder.getOrCreate() as spark:
        print_table(HEADING, rows(spark))


if __name__ == "__main__":
    main()
