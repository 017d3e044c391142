"""For spark-submit: runs the jobs of jobs.json in the directory given, over its tables, into results.pickle."""

import json
import pickle
import sys
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

directory = Path(sys.argv[1])
spark = SparkSession.builder.config("spark.sql.session.timeZone", "Asia/Tokyo").getOrCreate()
sluice = spark._jvm.sluice
for table in directory.glob("*.parquet"):
    spark.read.parquet(str(table)).repartition(2).cache().createTempView(table.stem)


def figures(counts):
    names = ("requests", "inputTokens", "cachedInputTokens", "reasoningTokens", "cost")
    return {name: getattr(counts, name)() for name in names}


def run(outcome, url, query, features, options, check, estimate):
    scorer = sluice.Scorer.apply(url, spark.sparkContext._gateway.new_array(spark._jvm.String, 0))
    for key, value in options.items():
        scorer = scorer.option(key, str(value))
    rows = spark.sql(query)._jdf
    if check:
        outcome["report"] = sluice.sql.Scoring.checkReport(rows, scorer, features)
        return
    if estimate:
        outcome["estimate"] = figures(sluice.sql.Scoring.estimate(rows, scorer, features))
    scored = DataFrame(sluice.sql.Scoring.score(rows, scorer, features, "score"), spark)
    outcome["rows"] = [row.asDict(recursive=True) for row in scored.collect()]
    outcome["stats"] = figures(scorer.stats())


results = []
for job in json.loads((directory / "jobs.json").read_text()):
    results.append({})
    try:
        run(results[-1], **job)
    except Py4JJavaError as error:
        results[-1]["error"] = error.java_exception.getMessage()
    except PySparkException as error:
        results[-1]["error"] = str(error)
(directory / "results.pickle").write_bytes(pickle.dumps(results))
