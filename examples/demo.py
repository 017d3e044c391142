"""What `./dev run` does: trains a model, serves it, scores its rows with Spark, and stops the server.

Usage: demo.py SLUICE_JAR JOB_JAR
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from train import train

EXAMPLES = Path(__file__).resolve().parent


def start_server(model: Path) -> tuple[subprocess.Popen[bytes], str]:
    """Hands gunicorn a socket that already listens, so that any free port will do and nobody has to wait."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = ["gunicorn", "--bind", f"fd://{listener.fileno()}", "--workers", "2", "--preload"]
        command += ["--no-control-socket", "--log-level", "warning", "server:app"]
        env = os.environ | {"MODEL": str(model), "OMP_NUM_THREADS": "1"}
        server = subprocess.Popen(command, cwd=EXAMPLES, env=env, pass_fds=[listener.fileno()])
        return server, f"http://127.0.0.1:{listener.getsockname()[1]}/score"


def main(sluice_jar: str, job_jar: str) -> int:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="sluice-demo-") as directory:
        print("Training a logistic regression on scikit-learn's breast cancer data.", flush=True)
        train(Path(directory))
        server, url = start_server(Path(directory, "model.joblib"))
        try:
            print(f"Serving it at {url} with Flask under gunicorn. Starting Spark.", flush=True)
            command = [f"{os.environ['SPARK_HOME']}/bin/spark-submit", "--master", "local[2]", "--jars", sluice_jar]
            command += ["--driver-java-options", f"-Dlog4j2.configurationFile={EXAMPLES}/log4j2.properties"]
            command += ["--conf", "spark.ui.enabled=false", "--class", "ScoreJob", job_jar, url, "rows.jsonl"]
            return subprocess.run(command, cwd=directory, check=False).returncode
        finally:
            server.terminate()
            server.wait()
            print("Stopped the server.")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
