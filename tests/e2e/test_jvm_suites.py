"""Runs the munit suites of tests/jvm on the packaged jar.

Suites in sluice.core get the Scala library and nothing else; those in sluice.spark get all of Spark; those in
sluice.cluster run under spark-submit, with an executor process. The chosen suites of one package and one Spark share a
JVM. To run one: `SLUICE_SPARK=4.3.0 ./dev test e2e -k SomeSuite`.
"""

import functools
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import CACHE, ROOT
from harness.jvm import NEWEST_OF_EACH_LINE, SPARKS, Spark

PACKAGES = {"sluice.core.": NEWEST_OF_EACH_LINE, "sluice.spark.": SPARKS, "sluice.cluster.": NEWEST_OF_EACH_LINE}
# What most users run, and where the two jars differ: in Spark's internals, and in how they read saved data.
ON_BOTH_LINES = (
    "sluice.core.",
    "sluice.spark.CacheFormatSuite",
    "sluice.spark.CallApiSuite",
    "sluice.spark.FrameChatSuite",
    "sluice.spark.FrameColumnarSuite",
    "sluice.spark.FramePlanSuite",
    "sluice.spark.FrameRestSuite",
    "sluice.spark.FrameScoringSuite",
    "sluice.spark.FrameStreamingSuite",
    "sluice.spark.FrameTypesSuite",
    "sluice.spark.LinkageSuite",
    "sluice.spark.PipelineSuite",
    "sluice.spark.RerunSuite",
)


def is_routine(suite, spark):
    """The rest is left to `./dev test release`."""
    return spark == SPARKS[-1] or (spark in NEWEST_OF_EACH_LINE and suite.startswith(ON_BOTH_LINES))


CASES = [
    pytest.param(
        package,
        spark,
        suite,
        id=f"{suite.removeprefix('sluice.')}-{spark.version}",
        marks=[] if is_routine(suite, spark) else [pytest.mark.release],
    )
    for package, sparks in PACKAGES.items()
    for spark in sparks
    for suite in spark.suites
    if suite.startswith(package)
]
TABLE_FORMATS = {
    "delta": ("io.delta.sql.DeltaSparkSessionExtension", "org.apache.spark.sql.delta.catalog.DeltaCatalog"),
    "iceberg": (
        "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "org.apache.iceberg.spark.SparkCatalog",
    ),
}


@pytest.fixture(scope="session")
def run_package(request, launch):
    chosen = [item.callspec.params for item in request.session.items if item.originalname == "test_suite"]

    def run(package, spark):
        suites = [case["suite"] for case in chosen if (case["package"], case["spark"]) == (package, spark)]
        command = [spark, "sluice.testing.SuiteRunner", ".", request.config.getoption("--jvm-test"), *suites]
        try:
            if package == "sluice.cluster.":
                return launch.submit(*command, master="local-cluster[1,8,1024]", timeout=900)
            options = [f"-Dsluice.checkout={ROOT}"]
            return launch.java(*command, with_spark=package == "sluice.spark.", options=options, timeout=1800)
        except (AssertionError, pytest.fail.Exception) as failure:
            return failure  # cached, so that a broken JVM is not run again for each of its suites

    @functools.cache
    def run_on_each_spark(package):
        sparks = list(dict.fromkeys(case["spark"] for case in chosen if case["package"] == package))
        with ThreadPoolExecutor() as pool:
            each = pool.map if package == "sluice.core." else map  # those mostly wait, so they run side by side
            return dict(zip(sparks, each(functools.partial(run, package), sparks), strict=True))

    return run_on_each_spark


@pytest.mark.parametrize(("package", "spark", "suite"), CASES)
def test_suite(run_package, package, spark, suite):
    run = run_package(package)[spark]
    if isinstance(run, BaseException):
        pytest.fail(str(run), pytrace=False)
    run.assert_passed(suite)


@pytest.mark.release
@pytest.mark.parametrize("name", TABLE_FORMATS)
@pytest.mark.parametrize("version", ["3.5.10", "4.0.5"])
def test_table_formats(launch, version, name, tmp_path):
    (extension, catalog), key = TABLE_FORMATS[name], "spark.sql.catalog.spark_catalog"
    settings = {
        "sluice.format": name,
        "spark.sql.extensions": extension,
        "spark.databricks.delta.snapshotPartitions": 1,
    }
    settings |= {key: catalog, f"{key}.type": "hadoop", f"{key}.warehouse": tmp_path}
    options = [f"-D{key}={value}" for key, value in settings.items()]
    suite, jars = "sluice.tables.TableFormatSuite", [CACHE / f"{name}-{version}/*"]
    command = [Spark(version), "sluice.testing.SuiteRunner", ".", "", suite]
    launch.java(*command, with_spark=True, classpath=jars, options=options).assert_passed(suite)


def test_every_suite_is_in_a_package_that_runs(spark_line):
    packages = (*PACKAGES, "sluice.tables.", "sluice.retries.")
    assert [suite for suite in spark_line.suites if not suite.startswith(packages)] == []
