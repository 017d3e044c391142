"""Whole applications, and disks and executors that go away."""

import itertools
import json
import os
import random
import re
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.batch_checks import BOTH, CHAT, NEVER, SEED, slow, wait_until
from harness.batches import FAST_CLOCK, PATHS, answer_to
from harness.jvm import conf_flags
from harness.processes import executors_of, process_group, tail


def an_hour_passes(own):
    """So that the next task need not watch a dead one's file for a minute."""
    for file in own.folder.glob("*/_batches/_running/*"):
        os.utime(file, (0, 0))


@CHAT
@pytest.mark.parametrize("share", [0.06, *slow(1)])
def test_every_input_is_billed_once_wherever_the_disk_goes_away(case, spark, api, share):
    """From one of its changes on, the folder takes no more, as if the application had died there."""
    disk = spark._jvm.sluice.testing.FaultyDisk

    def run(changes):
        own = case(api)
        own.desk.expiring = [0.5]
        scorer, table = own.scorer.option("cache", f"faulty://{own.folder}"), own.table(8, partitions=1)
        disk.stopAfter(changes)
        try:
            own.score(table, scorer)
        except Exception as failure:
            if not re.search("the disk has stopped|could not be renamed", str(failure)):
                raise
        made = disk.resume()
        an_hour_passes(own)
        own.assert_answers(table)
        own.assert_billed_once(8)
        own.assert_nothing_is_left()
        return made

    steps = run(10**6)
    assert steps > 30
    for changes in random.Random(SEED).sample(range(steps), round(steps * share)):
        run(changes)


APPLICATION = """
import json, sys
import sluice
from pyspark.sql import SparkSession
url, options, rows, first, text = json.loads(sys.argv[1])
spark = SparkSession.builder.getOrCreate()
table = spark.range(first, first + rows, 1, 2).selectExpr("id", text + " text")
print("answers:", sluice.Scorer(url, **options).score(table, "text").where("score is not null").count())
status = open(f"/proc/{spark._jvm.ProcessHandle.current().pid()}/status").read()
print("peak:", status.split("VmHWM:")[1].split()[0])
"""


def application(own, rows, first=0, text="concat('row ', id)", master="local[2]", conf=None, **options):
    """Another application, which scores into the same folder, for a `with`."""
    import sluice

    script, log = own.folder.with_suffix(".py"), own.folder.with_suffix(f".{first}.log")
    script.write_text(APPLICATION)
    options = own.options | {"cache": str(own.folder), "batchApi": True} | options
    conf = {f"spark.{side}.extraJavaOptions": FAST_CLOCK for side in ("driver", "executor")} | (conf or {})
    command = [f"{os.environ['SPARK_HOME']}/bin/spark-submit", "--master", master, *conf_flags(conf), script]
    command.append(json.dumps([own.origin + PATHS[own.api], options, rows, first, text]))
    env = {"PYTHONPATH": os.path.dirname(sluice.__path__[0]), "SPARK_SCALA_VERSION": "2.13"}
    return process_group(command, log, env=env), log


@pytest.mark.release
@BOTH
def test_every_input_is_billed_once_wherever_the_application_is_killed(case, api):
    """At each kind of step, in its first batch or its second, and another application finishes the work."""
    chance = random.Random(SEED)
    steps = [
        f"{when} {step}"
        for step in ("upload", "list", "create", "poll", "download", "delete")
        for when in ("before", "after")
    ]
    for fatal in [step for step in steps if ("upload" if api == "messages" else "list") not in step]:
        own = case(api)
        own.desk.expiring = [chance.random()]
        seen, due, was_killed = itertools.count(), chance.randrange(2), threading.Event()
        group, log = application(own, 30)
        with group as process:

            def on_step(step, fatal=fatal, seen=seen, due=due, was_killed=was_killed, process=process):
                if step == fatal and next(seen) == due:
                    os.killpg(process.pid, signal.SIGKILL)
                    was_killed.set()

            own.desk.on_step = on_step
            process.wait(300)
            assert was_killed.wait(5), tail(log)
        # Once, the next application has to find out by itself that this one is dead.
        if (api, fatal) != ("messages", "after create"):
            an_hour_passes(own)
        own.assert_answers(own.table(30))
        own.assert_billed_once(30)
        own.assert_nothing_is_left()


@pytest.mark.release
def test_two_applications_share_the_folder_and_show_their_progress(case):
    own = case("messages")
    own.desk.hours, own.desk.most_lines = NEVER, 40
    group, log = application(own, 100, progress=None, conf={"spark.executor.heartbeatInterval": "1s"})
    with group as process, ThreadPoolExecutor() as threads:
        wait_until(lambda: own.desk.steps)
        query = threads.submit(own.assert_answers, own.table(100, first=50))
        wait_until(lambda: "the provider's batches have ended 0 of" in log.read_text() and sum(own.sizes()) >= 150)
        own.desk.hours = 0
        query.result()
        assert process.wait(300) == 0, tail(log)
    assert "answers: 100" in log.read_text()
    own.assert_billed_once(150)
    own.assert_nothing_is_left()


@pytest.mark.release
@pytest.mark.parametrize("fatal", ["upload", "create"])
def test_the_ready_job_outlives_its_executors(case, spark_line, tmp_path, fatal):
    """Its budget has no room for a reserve that dies with them."""
    own, home, log = case(), spark_line.home_in(tmp_path), tmp_path / "job.log"
    (tmp_path / "rows").mkdir()
    for part in range(2):
        (tmp_path / f"rows/{part}.csv").write_text("text\n" + "".join(f"row {i}\n" for i in range(part, 30, 2)))
    conf = conf_flags({"spark.executor.extraJavaOptions": FAST_CLOCK})
    command = [home / "bin/spark-submit", "--master", "local-cluster[2,1,1024]", *conf, spark_line.jar]
    command += ["--url", own.origin + PATHS["chat"], "--input", "rows", "--input-format", "csv"]
    command += ["--features", "text", "--output", "scored.csv"]
    command += [f"--option={each}" for each in ("model=m", "batchApi=true", f"cache={own.folder}", "budgetRequests=30")]
    with process_group(command, log, env=spark_line.env | {"SPARK_HOME": home}) as job:

        def on_step(step):
            if step == f"after {fatal}" and own.count(fatal) == 1:
                for executor in executors_of(job.pid):
                    os.kill(executor, signal.SIGKILL)
                an_hour_passes(own)

        own.desk.on_step = on_step
        assert job.wait(600) == 0, tail(log)
    lines = [line for part in (tmp_path / "scored.csv").glob("*.csv") for line in part.read_text().splitlines()[1:]]
    assert sorted(lines) == sorted(f"row {i},{answer_to(f'row {i}')}" for i in range(30))
    assert "requests: 30, through the provider's batch API" in log.read_text()
    assert (own.sizes(), own.count("list") > 0) == ([30], True)
    own.assert_billed_once(30)
    own.assert_nothing_is_left()


@pytest.mark.release
def test_memory_is_flat_at_ten_times_the_size(case):
    """The heap is fixed, and smaller than the large table or its results."""
    peaks = []
    for rows in (2_000, 20_000):
        own = case("embeddings", params='{"dimensions": 4096}')
        heap = {
            "spark.driver.memory": "512m",
            "spark.driver.extraJavaOptions": f"{FAST_CLOCK} -Xms512m -XX:+AlwaysPreTouch",
        }
        group, log = application(own, rows, text="concat(id, repeat('x', 27000))", conf=heap)
        with group as process:
            assert process.wait(900) == 0, tail(log)
        assert f"answers: {rows}" in log.read_text()
        own.assert_billed_once(rows)
        peaks.append(int(re.search(r"peak: (\d+)", log.read_text())[1]) // 1024)
        print(f"{rows} rows in batches of {own.sizes()}: {peaks[-1]} MiB at most")
        own.desk.created.clear()
        own.desk.batches.clear()
        shutil.rmtree(own.folder)
    assert peaks[1] < peaks[0] + 64
