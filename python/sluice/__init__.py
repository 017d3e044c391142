"""Scores Spark DataFrames against a model that is served over HTTP. No row passes through Python.

spark = SparkSession.builder.config("spark.jars", sluice.jar_path()).getOrCreate()
scored = sluice.Scorer("http://mlflow:5000/invocations").score(df, ["contract", "tenure"], outputCol="churn")
"""

from sluice._errors import SluiceError
from sluice._jars import jar_path
from sluice._scorer import Scorer

__all__ = ["Scorer", "SluiceError", "jar_path"]
