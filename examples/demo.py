"""What `./dev run` does: trains a model, serves it, scores its rows with Spark, and stops the server."""

import subprocess
import sys
import tempfile
from pathlib import Path

import joblib

from launch import serve, spark_submit
from train import train


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="sluice-demo-") as directory:
        print("Training a logistic regression on scikit-learn's breast cancer data.", flush=True)
        train(Path(directory))
        with serve(joblib.load(Path(directory, "model.joblib"))) as url:
            print(f"Serving it at {url} with Flask under gunicorn. Starting Spark.", flush=True)
            job = subprocess.run(spark_submit("ScoreJob", url, "rows.jsonl"), cwd=directory, check=False)
    print("Stopped the server.")
    return job.returncode


if __name__ == "__main__":
    sys.exit(main())
