"""Prints what Sluice says in a session without its jar (`master`), or in a Spark Connect session (`remote`)."""

import sys

from pyspark.sql import SparkSession

from sluice import Scorer, SluiceError

spark = getattr(SparkSession.builder, sys.argv[1])("local[1]").config("spark.ui.enabled", "false").getOrCreate()
try:
    Scorer("http://127.0.0.1:1/score").score(spark.range(1), "id")
except SluiceError as error:
    print(error)
spark.stop()
