"""Spark's own SQL shell, with an executor process and without the Python package."""

import os
import subprocess

import pytest

from harness.connect import CLUSTER
from harness.jvm import conf_flags

pytestmark = pytest.mark.release


def run_sql(spark, directory, statements, conf, *flags):
    home = spark.home_in(directory)
    command = [home / "bin/spark-sql", "--master", CLUSTER, *conf_flags(conf), *flags, "-e", ";\n".join(statements)]
    env = os.environ | spark.env | {"SPARK_HOME": str(home)}
    return subprocess.run(command, cwd=directory, env=env, capture_output=True, text=True, timeout=300, check=False)


def query(example):
    row = example.rows(1)
    call = f"churn(array({', '.join(f'{value}F' for value in row[0])}))"
    return f"SELECT 'right', abs({call} - {example.predict(row)[0]}) < 1e-5 FROM range(1)"


def test_add_jar_gives_a_function_whose_failures_keep_their_message(spark_line, example, tmp_path):
    with example.serve(tmp_path) as server:
        define = "CREATE OR REPLACE TEMPORARY VIEW model USING sluice OPTIONS (function 'churn', url '{}')".format
        statements = [
            f"ADD JAR {spark_line.jar}",
            define(server.url()),
            query(example),
            define(server.url("/no")),
            query(example),
        ]
        result = run_sql(spark_line, tmp_path, statements, {})
    assert "right\ttrue" in result.stdout, result.stderr[-4000:]
    assert "answered 404" in result.stderr
    assert "UnknownReason" not in result.stderr


def test_the_configuration_gives_functions(spark_line, example, tmp_path):
    with example.serve(tmp_path) as server:
        conf = {
            "spark.sql.extensions": "sluice.SluiceExtensions",
            "spark.sluice.function.churn.url": server.url(),
            "spark.sluice.function.churn.outputType": "float",
        }
        result = run_sql(
            spark_line, tmp_path, ["DESCRIBE FUNCTION churn", query(example)], conf, "--jars", spark_line.jar
        )
    assert "right\ttrue" in result.stdout, result.stderr[-4000:]
    assert f"Scorer({server.url()}, outputType=float)" in result.stdout
