"""The short way: the encoding is part of the model, so the raw columns are sent as they are."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

import mlflow.sklearn
import pandas as pd
from mlflow.models import infer_signature
from pyspark.sql import DataFrame
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from churn.customers import CATEGORIES, FEATURES, NUMBERS
from mlflow_launcher import launch_mlflow
from sluice import Scorer


@contextmanager
def served_by_mlflow(customers: DataFrame, directory: Path) -> Iterator[Scorer]:
    table = pd.DataFrame([row.asDict() for row in customers.collect()])
    encoding = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), list(CATEGORIES)), (StandardScaler(), NUMBERS)
    )
    model = make_pipeline(encoding, LogisticRegression()).fit(table[FEATURES], table.Churn.str.lower() == "yes")
    mlflow.sklearn.save_model(
        model,
        str(directory),
        signature=infer_signature(table[FEATURES]),
        pyfunc_predict_fn="predict_proba",
        serialization_format="cloudpickle",
        pip_requirements=[],
    )
    with launch_mlflow(directory) as server:
        # Sluice waits for the server to start.
        yield Scorer(server.url, outputIndex=1, startupTimeout="3m")
