"""The churn job as a REST service. All requests share one SparkSession, and so its warm connections and tuning."""

import itertools
import re
import shutil
from pathlib import Path

from flask import Flask, request
from pyspark.ml import PipelineModel
from pyspark.ml.feature import StringIndexerModel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from churn import customers
from sluice import SluiceError


def inside(data: Path, name: object) -> Path:
    # Spark would read characters such as * and { as a pattern, which could reach outside.
    if isinstance(name, str) and re.fullmatch(r"[\w ./-]{1,200}", name):
        path = (data / name).resolve()
        if data in path.parents:
            return path
    raise ValueError("input and output must be paths under the data directory, of letters, digits and ' ._-/'.")


def refuse_new_categories(table: DataFrame, pipeline: PipelineModel) -> None:
    indexer = pipeline.stages[0]
    assert isinstance(indexer, StringIndexerModel)
    (found,) = table.select([F.collect_set(name) for name in indexer.getInputCols()]).collect()
    for name, values, known in zip(indexer.getInputCols(), found, indexer.labelsArray, strict=True):
        if new := set(values) - set(known):
            raise ValueError(f"The model has not seen '{min(new)}' as {name}. It knows {', '.join(known)}.")


def create_app(spark: SparkSession, pipeline: PipelineModel, data: Path) -> Flask:
    turns = itertools.count()
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 10_000

    @app.post("/jobs")
    def run_job() -> tuple[dict[str, object], int]:
        """Takes {"input": a CSV, "output": a new directory, "threshold": 0.5}."""
        job = request.get_json(silent=True)
        try:
            if not isinstance(job, dict) or job.keys() - {"input", "output", "threshold"}:
                raise ValueError("Send an application/json object with input, output and, if you wish, threshold.")
            source, target = inside(data, job.get("input")), inside(data, job.get("output"))
            threshold = job.get("threshold", 0.5)
            if type(threshold) not in (int, float) or not 0 <= threshold <= 1:
                raise ValueError("threshold must be a number from 0 to 1.")
            table = customers.read(spark, source)
            refuse_new_categories(table, pipeline)
            target.mkdir(parents=True)  # claims the name, also against a request beside this one
        except FileExistsError:
            return {"error": "The output exists. Choose another."}, 409
        except OSError as error:
            return {"error": f"{Path(error.filename).name}: {error.strerror}."}, 400
        except ValueError as error:
            return {"error": str(error)}, 400
        # A pool of its own, so that a small job does not wait for a large one.
        spark.sparkContext.setLocalProperty("spark.scheduler.pool", f"jobs-{next(turns) % 16}")
        scored = pipeline.transform(table)
        predictions = scored.select("customerID", "churn_risk", (F.col("churn_risk") >= threshold).alias("at_risk"))
        try:
            predictions.cache().write.csv(str(target), mode="append", header=True)
            return {"rows": predictions.count(), "at_risk": predictions.where("at_risk").count()}, 200
        except SluiceError as error:
            shutil.rmtree(target)
            return {"error": str(error)}, 502
        finally:
            predictions.unpersist()

    return app
