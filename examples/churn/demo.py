"""Scores telecom customers for churn, in two ways, and writes the predictions as CSV."""

import argparse
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

from churn import customers
from churn.in_mlflow import served_by_mlflow
from churn.pipeline import served_pipeline
from launch import SPARK_SETTINGS

parser = argparse.ArgumentParser(prog="./dev example churn", description=__doc__)
parser.add_argument("csv", nargs="?", type=Path, help="customers, with the column Churn; made up unless given")
parser.add_argument("--output", type=Path, default=Path("churn-predictions"), help="a new directory")
arguments = parser.parse_args()
if arguments.output.exists():
    parser.error(f"{arguments.output} exists. Remove it, or give another --output.")

spark = SparkSession.builder.config(map=dict(SPARK_SETTINGS)).getOrCreate()
with tempfile.TemporaryDirectory() as scratch:
    try:
        path = arguments.csv or customers.generate(Path(scratch, "customers.csv"))
        table = customers.read(spark, path, also=("Churn",)).cache()
    except (OSError, ValueError) as error:
        parser.error(str(error))
    unbilled = table.where("TotalCharges = 0").count()
    print(f"{table.count():,} customers. A blank TotalCharges counts as 0, which {unbilled} have.")

    with served_by_mlflow(table, Path(scratch, "mlflow")) as mlflow, served_pipeline(table) as pipeline:
        scored = pipeline.transform(table)
        scored = mlflow.score(scored, customers.FEATURES, outputCol="mlflow_risk")
        predictions = scored.select("customerID", "Churn", "churn_risk", "mlflow_risk").cache()
        predictions.coalesce(1).write.csv(str(arguments.output.resolve()), header=True)

predictions.show(5)
print(f"Wrote the predictions to {arguments.output}.")
