"""Real model servers on the example's data. They keep their files in the working directory."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from launch import serve
from mlflow_launcher import launch_mlflow
from timed import Target
from train import train


def example_rows() -> tuple[list[list[float]], list[float]]:
    train(Path.cwd())
    rows = [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]
    return [row["vector"] for row in rows], [row["expected"] for row in rows]


def write_known_rows(vectors: list[list[float]], scores: list[float]) -> Path:
    path = Path("known-rows.txt").resolve()
    np.savetxt(path, np.column_stack([scores, vectors]))
    return path


@contextmanager
def flask_server() -> Iterator[Target]:
    known_rows = write_known_rows(*example_rows())
    with serve(joblib.load("model.joblib")) as url:
        yield Target(url, known_rows)


@contextmanager
def forest_server() -> Iterator[Target]:
    """A model slow enough that any client waits for it."""
    vectors, probabilities = example_rows()
    model = RandomForestClassifier(300, random_state=0).fit(vectors, np.round(probabilities))
    with serve(model) as url:
        yield Target(url, write_known_rows(vectors, model.predict_proba(vectors)[:, 1]))


@contextmanager
def mlflow_server() -> Iterator[Target]:
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_LOGGING_LEVEL="ERROR", OMP_NUM_THREADS="1")
    import mlflow.sklearn  # takes seconds, and reads the environment

    # A regression, since a classifier's one value for each row is a label, which would hide most wrong scores.
    vectors, probabilities = example_rows()
    model = make_pipeline(StandardScaler(), Ridge()).fit(vectors, probabilities)
    mlflow.sklearn.save_model(model, "mlflow-model", serialization_format="cloudpickle", pip_requirements=[])
    with launch_mlflow(Path("mlflow-model")) as server:
        server.wait_until_ready()
        yield Target(server.url, write_known_rows(vectors, model.predict(vectors)))
