"""The short way: the encoding is part of the model, so the raw columns are sent as they are."""

import os
import signal
import socket
import subprocess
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
    # Bound but not listening, it keeps the port from other programs while MLflow starts.
    reserved = socket.socket()
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    port = reserved.getsockname()[1]
    command = [
        "mlflow",
        "models",
        "serve",
        "-m",
        str(directory),
        "--env-manager",
        "local",
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
    ]
    with (
        reserved,
        directory.with_suffix(".log").open("w") as log,
        subprocess.Popen(command, cwd=directory, stdout=log, stderr=log, start_new_session=True) as server,
    ):
        try:
            # Sluice waits for the server to start.
            yield Scorer(f"http://127.0.0.1:{port}/invocations", outputIndex=1, startupTimeout="3m")
        finally:
            os.killpg(server.pid, signal.SIGTERM)
