"""Trains a classifier on the Breast Cancer Wisconsin (Diagnostic) data set, which scikit-learn ships.

The data is by W. H. Wolberg, W. N. Street and O. L. Mangasarian, from the UCI Machine Learning Repository.
"""

import json
import sys
from pathlib import Path

import joblib
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def train(directory: Path) -> None:
    """Leaves model.joblib, and rows.jsonl with each row's id, its vector and the model's own prediction."""
    features, labels = load_breast_cancer(return_X_y=True)
    features = features.astype(np.float32)
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(features, labels)
    joblib.dump(model, directory / "model.joblib")
    with (directory / "rows.jsonl").open("w") as rows:
        for n, (vector, benign) in enumerate(zip(features, model.predict_proba(features)[:, 1], strict=True)):
            print(json.dumps({"id": f"sample-{n}", "vector": vector.tolist(), "expected": float(benign)}), file=rows)


if __name__ == "__main__":
    train(Path(sys.argv[1]))
