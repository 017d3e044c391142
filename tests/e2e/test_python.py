"""The Python package and the published jars, installed outside the checkout as users would."""

import json
import os
import subprocess
import sys

import pytest

import batch_app
from harness import ROOT, VERSION
from harness.connect import CLUSTER, connect_server, connect_version
from harness.jvm import NEWEST_OF_EACH_LINE, SETTINGS

CONNECT_CLIENT = ["pandas<3", "pyarrow", "grpcio", "grpcio-status", "googleapis-common-protos", "zstandard"]


def run(*command, cwd, env=None):
    env = os.environ | {name: str(value) for name, value in (env or {}).items()}
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=2400, check=False)
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr[-4000:]
    return result.stdout


def new_environment(directory, *packages):
    run("uv", "venv", "--python", sys.executable, "venv", cwd=directory)
    run("uv", "pip", "install", "--python", "venv", "pytest", "numpy", "setuptools", *packages, cwd=directory)
    return directory / "venv/bin/python"


def environment_for(spark, python):
    return spark.env | {"PYTHONPATH": spark.home.parent, "PYSPARK_PYTHON": python, "SLUICE_CHECKOUT": ROOT}


def run_package_tests(python, spark, example, directory, *args, env=None):
    with example.serve(directory) as server:
        model = {"MODEL_URL": server.url(), "MODEL_ROWS": example.model_file.with_name("rows.jsonl")}
        env = env or {
            "SPARK_SETTINGS": json.dumps(SETTINGS | {"spark.master": CLUSTER}),
            "SPARK_HOME": spark.home_in(directory),
        }
        command = [
            python,
            "-m",
            "pytest",
            "-q",
            "-c",
            os.devnull,
            "-p",
            "no:cacheprovider",
            ROOT / "tests/python",
            *args,
        ]
        assert " passed" in run(*command, cwd=directory, env=environment_for(spark, python) | model | env)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    run("uv", "build", "--wheel", "--out-dir", directory, cwd=ROOT)
    return new_environment(
        directory, directory / f"spark_sluice-{VERSION}-py3-none-any.whl", *CONNECT_CLIENT, "ipython", "psutil"
    )


def test_the_wheel_works_in_a_session_without_the_jar(installed, spark_line, example, tmp_path):
    run_package_tests(installed, spark_line, example, tmp_path)


@pytest.mark.parametrize(
    "spark",
    [
        pytest.param(connect_version(spark), marks=[pytest.mark.release] * (spark.line == "spark3"))
        for spark in NEWEST_OF_EACH_LINE
    ],
    ids=lambda spark: spark.version,
)
def test_the_wheel_works_through_connect(installed, spark, example, tmp_path):
    with connect_server(spark, tmp_path) as server:
        run_package_tests(installed, spark, example, tmp_path, env={"CONNECT_URL": f"sc://127.0.0.1:{server.port}"})
    assert "marker" not in server.log.read_text()


BATCHES_THROUGH_CONNECT = """
import sys
import sluice
from pyspark.sql import SparkSession
spark = SparkSession.builder.remote(sys.argv[1]).getOrCreate()
table = spark.range(0, 10, 1, 2).selectExpr("string(id) text")
scorer = sluice.Scorer(sys.argv[2], model="m", cache=sys.argv[3], batchApi=True, bearerToken="a-marker")
print(scorer.submit(table, "text"), scorer.cancelBatches(), [each["status"] for each in scorer.batches()])
print(len({row[0] for row in table.where("text < '5'").select(scorer("text")).collect()}), scorer.stats()["requests"])
"""


@pytest.mark.release
def test_a_batch_api_works_through_connect(installed, newest_spark, tmp_path):
    desk = batch_app.desk("connect")
    desk.hours = 1e9
    desk.on_step = lambda step: setattr(desk, "hours", 0) if step == "after cancel" else None
    with batch_app.serving() as origin, connect_server(newest_spark, tmp_path) as server:
        words = [f"sc://127.0.0.1:{server.port}", f"{origin}/connect/v1/chat/completions", tmp_path / "answers"]
        env = environment_for(newest_spark, installed)
        output = run(installed, "-c", BATCHES_THROUGH_CONNECT, *words, cwd=tmp_path, env=env)
    assert output.splitlines() == ["10 1 ['cancelled']", f"5 {len(desk.account.prompts)}"]
    assert set(desk.account.prompts.values()) == {1}
    assert "marker" not in server.log.read_text()


@pytest.mark.release
def test_a_shared_server_stays_clean(installed, spark_line, tmp_path):
    spark = connect_version(spark_line)
    with connect_server(spark, tmp_path) as server:
        script = [ROOT / "tests/python/many_sessions.py", server.port, server.process.pid]
        output = run(installed, *map(str, script), cwd=tmp_path, env=environment_for(spark, installed))
    print(output)
    first, last = json.loads(output.splitlines()[-1])
    assert (last["threads"], last["libraries"]) == (first["threads"], first["libraries"]) == (["sluice-io"], 1)
    assert last["sockets to the model"] <= 4


@pytest.mark.release
def test_pip_installs_from_git(newest_spark, example, tmp_path):
    python = new_environment(tmp_path, "pip")
    run(python, "-m", "pip", "install", f"git+file://{ROOT}", cwd=tmp_path)
    run_package_tests(python, newest_spark, example, tmp_path, "-k", "without_a_row")


@pytest.mark.release
def test_published_artifacts_resolve(spark_line, example, tmp_path):
    repositories = [f"-Dsbt.ivy.home={tmp_path}/ivy", f"-Dmaven.repo.local={tmp_path}/m2"]
    run("sbt", "--batch", *repositories, f"{spark_line.line}/publishLocal", f"{spark_line.line}/publishM2", cwd=ROOT)
    name = spark_line.jar.name.removesuffix(f"-{VERSION}.jar")
    for published in (
        f"ivy/local/sluice/{name}/{VERSION}/jars/{name}.jar",
        f"m2/sluice/{name}/{VERSION}/{spark_line.jar.name}",
    ):
        assert (tmp_path / published).read_bytes() == spark_line.jar.read_bytes()

    project = tmp_path / "project"
    (project / "project").mkdir(parents=True)
    (project / "project/build.properties").write_text((ROOT / "project/build.properties").read_text())
    (project / "build.sbt").write_text(f"""
        scalaVersion := "{"2.12.20" if spark_line.scala == "2.12" else "2.13.16"}"
        resolvers += Resolver.mavenLocal
        libraryDependencies += "sluice" %% "{name.rpartition("_")[0]}" % "{VERSION}"
        Compile / packageBin / artifactPath := file("job.jar")
    """)
    (project / "Job.scala").write_text("""object Job { def main(args: Array[String]): Unit =
        sluice.Scorer(args(0)).score(Iterator(sluice.Features("scored", new Array[Float](30)))).foreach(println) }""")
    run("sbt", "--batch", f"-Dsbt.ivy.home={tmp_path}/other", repositories[1], "package", cwd=project)
    with example.serve(tmp_path) as server:
        submit = [spark_line.home / "bin/spark-submit", "--conf", f"spark.jars.ivy={tmp_path}/ivy"]
        submit += ["--packages", f"sluice:{name}:{VERSION}", "--class", "Job", "job.jar", server.url()]
        assert "Score(scored," in run(*submit, cwd=project, env=spark_line.env)
