"""Scores Spark DataFrames against a model that is served over HTTP. No row passes through Python.

churn = sluice.Scorer("http://mlflow:5000/invocations")
scored = customers.withColumn("p", churn("contract", "tenure"))
"""

from sluice._errors import SluiceError, translate_failed_jobs
from sluice._jars import jar_path
from sluice._scorer import Scorer

__all__ = ["Scorer", "SluiceError", "jar_path"]

translate_failed_jobs()
