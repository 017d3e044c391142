"""Limits and budgets on the whole job under spark-submit, with sluice.SluicePlugin and without, and its gauges."""

import csv
import re

from harness.jvm import NEWEST_OF_EACH_LINE

PLUGIN = {"spark.plugins": "sluice.SluicePlugin"}
GAUGES = ["streams", "requestsInFlight", "connections", "idleConnections", "bytesHeld"]


def run_limited_job(launch, spark, master, executors, conf):
    run = launch.submit(spark, "sluice.programs.LimitedJob", str(executors), master=master, conf=conf, timeout=900)
    seen = {name: int(value) for name, value in re.findall(r"^(\w+)=(\d+)$", run.output, re.MULTILINE)}
    assert (seen["rightScores"], seen["peakInFlight"], seen["requests"]) == (3000, 6, 100)
    assert seen["requests"] <= 60 * seen["millis"] / 1000
    assert (seen["spentOfBudget"], seen["budgetFailures"]) == (50, 1)
    return run


def test_three_executors_stay_within_the_job_limits_while_one_is_killed(launch, spark_line):
    # The other ways are covered in local mode.
    conf = {} if spark_line == NEWEST_OF_EACH_LINE[-1] else PLUGIN
    run = run_limited_job(launch, spark_line, "local-cluster[3,1,1024]", executors=3, conf=conf)
    assert "ExecutorLostFailure" in run.output
    assert "rowsOfFirstAttempts=240" in run.output
    assert "rowsAtASharedSize=12000" in run.output


def test_local_mode_holds_the_limits_and_publishes_gauges(launch, newest_spark, tmp_path):
    sink = {"class": "org.apache.spark.metrics.sink.CsvSink", "directory": tmp_path, "period": 1}
    conf = {f"spark.metrics.conf.*.sink.csv.{name}": value for name, value in sink.items()}
    run_limited_job(launch, newest_spark, "local[3]", executors=1, conf=PLUGIN | conf)

    def peak(gauge):
        (path,) = tmp_path.glob(f"*plugin.sluice.SluicePlugin.{gauge}.csv")
        return max(int(row["value"]) for row in csv.DictReader(path.read_text().splitlines()))

    peaks = {gauge: peak(gauge) for gauge in GAUGES}
    assert 1 <= peaks["streams"] <= 3
    assert peaks["connections"] >= peaks["idleConnections"] > 0
    assert peaks["bytesHeld"] > 0
