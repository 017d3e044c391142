"""Trains the churn model on DATA/customers.csv, which is made up if absent, and serves jobs until it is stopped."""

import argparse
from pathlib import Path

from pyspark.sql import SparkSession
from werkzeug.serving import make_server

from churn import customers
from churn.pipeline import served_pipeline
from launch import SPARK_SETTINGS
from service.app import create_app

parser = argparse.ArgumentParser(prog="./dev example service", description=__doc__)
parser.add_argument("--data", type=Path, default=Path("churn-data"), help="the only directory that jobs may use")
parser.add_argument("--host", default="127.0.0.1", help="it has no authentication, so take care with any other")
parser.add_argument("--port", type=int, default=8098, help="0 takes any free one")
arguments = parser.parse_args()

data = arguments.data.resolve()
data.mkdir(parents=True, exist_ok=True)
if not (data / "customers.csv").exists():
    customers.generate(data / "customers.csv")

spark = SparkSession.builder.config(map={**SPARK_SETTINGS, "spark.scheduler.mode": "FAIR"}).getOrCreate()
try:
    training = customers.read(spark, data / "customers.csv", also=("Churn",))
except ValueError as error:
    parser.error(str(error))
with served_pipeline(training) as pipeline:
    server = make_server(arguments.host, arguments.port, create_app(spark, pipeline, data), threaded=True)
    job = '{"input": "customers.csv", "output": "predictions"}'
    print(f"Ready. Try: curl --json '{job}' http://{arguments.host}:{server.port}/jobs", flush=True)
    server.serve_forever()
