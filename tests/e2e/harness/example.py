"""The model and the server of examples/, with many more rows than its data set has."""

import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np

from harness import ROOT
from harness.servers import free_port, serve


class Example:
    def __init__(self, directory: Path):
        subprocess.run([sys.executable, ROOT / "examples/train.py", directory], check=True)
        self.model_file = directory / "model.joblib"
        self.model = joblib.load(self.model_file)

    def rows(self, count: int) -> np.ndarray:
        scaler = self.model[0]
        return np.random.default_rng(1).normal(scaler.mean_, scaler.scale_, (count, 30)).astype("<f4")

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.model.predict_proba(rows)[:, 1].astype(np.float32)

    def serve(self, directory: Path, *, port=None, workers=1):
        """gunicorn with its default sync workers, which close the connection after every reply."""
        port = port or free_port()
        command = ["gunicorn", "--bind", f"127.0.0.1:{port}", "--workers", workers, "--preload", "--no-control-socket"]
        command += ["--access-logfile", "-", "server:app"]
        env = {"MODEL": self.model_file, "OMP_NUM_THREADS": 1}
        return serve(command, port, directory, env=env, cwd=ROOT / "examples")


def read_results(path: Path) -> tuple[np.ndarray, dict[int, str]]:
    """The scores that sluice.programs.ScoreFile wrote, and the errors by row. The rows must be in order."""
    ids, scores, errors = zip(*(line.split("\t") for line in path.read_text().splitlines()), strict=True)
    assert list(map(int, ids)) == list(range(len(ids)))
    return np.array(scores, np.float32), {row: error for row, error in enumerate(errors) if error}
