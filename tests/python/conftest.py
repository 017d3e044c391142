"""These tests run in a new virtual environment that has the package installed: see tests/e2e/test_python.py."""

import os

import pytest
from pyspark.sql import SparkSession

import sluice


@pytest.fixture(scope="session")
def spark():
    settings = {"spark.jars": sluice.jar_path(), "spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2"}
    settings["spark.driver.extraJavaOptions"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()


@pytest.fixture(scope="session")
def url():
    return os.environ["MODEL_URL"]


@pytest.fixture(scope="session")
def rows(spark):
    """Each with the model's own prediction."""
    return spark.read.schema("id string, vector array<float>, expected double").json(os.environ["MODEL_ROWS"])
