"""Tasks that Spark runs again, on two executor processes: the suites of tests/jvm/sluice/retries."""

import os

import pytest

from harness.jvm import NEWEST_OF_EACH_LINE, SPARKS

CLUSTER = "local-cluster[2,1,1024]"
# SLUICE_KILL_SEEDS="7 8" runs others in place of the release's.
RELEASE_SEEDS = os.environ.get("SLUICE_KILL_SEEDS", " ".join(map(str, range(2, 22))))
EACH_LINE = [
    pytest.param(spark, id=spark.version, marks=[] if spark == SPARKS[-1] else [pytest.mark.release])
    for spark in NEWEST_OF_EACH_LINE
]


def run_suite(launch, spark, name, conf, **run):
    suite = f"sluice.retries.{name}"
    command = [spark, "sluice.testing.SuiteRunner", ".", "", suite]
    launch.submit(*command, master=CLUSTER, conf=conf, **run).assert_passed(suite)


def run_kills(launch, spark, seeds):
    conf = {
        "spark.sql.shuffle.partitions": 8,
        "spark.sql.adaptive.coalescePartitions.enabled": "false",
        "spark.deploy.maxExecutorRetries": -1,
        "spark.shuffle.io.maxRetries": 0,
        "spark.locality.wait": 0,
    }
    timeout = 300 + 120 * len(seeds.split())
    run_suite(launch, spark, "LostExecutorSuite", conf, env={"SLUICE_KILL_SEEDS": seeds}, timeout=timeout)


def test_a_lost_executor_changes_no_result(launch, newest_spark):
    run_kills(launch, newest_spark, "1")


@pytest.mark.release
def test_a_lost_executor_changes_no_result_with_many_seeds(launch, spark_line):
    run_kills(launch, spark_line, RELEASE_SEEDS)


@pytest.mark.parametrize("spark", EACH_LINE)
def test_a_failure_that_would_repeat_is_paid_for_once(launch, spark):
    run_suite(launch, spark, "TaskRetrySuite", {})
