"""Real model servers on the example's data. They keep their files in the working directory."""

import getpass
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import joblib
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from launch import EXAMPLES, serve
from mlflow_launcher import launch_mlflow
from processes import ROOT, LoadServer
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


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def listening(command: Sequence[str | Path], port: int) -> Iterator[str]:
    """Runs a server for the length of a `with`, and gives its URL once its port is open."""
    env = os.environ | {"MODEL": "model.joblib", "OMP_NUM_THREADS": "1"}
    with Path("real-server.log").open("w") as log, subprocess.Popen(command, env=env, stdout=log, stderr=log) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            else:
                raise SystemExit(f"{command[0]} has ended:\n{Path(log.name).read_text()}")
            yield f"http://127.0.0.1:{port}/score"
        finally:
            server.terminate()


@contextmanager
def python_server(kind: str) -> Iterator[Target]:
    """`flask` is Flask's development server, and python_server.py has the other kinds."""
    known_rows, port = write_known_rows(*example_rows()), free_port()
    flask: list[str | Path] = ["-m", "flask", "--app", EXAMPLES / "server.py", "run", "--port"]
    arguments = flask if kind == "flask" else [ROOT / "benchmarks/python_server.py", kind]
    with listening([sys.executable, *arguments, str(port)], port) as url:
        yield Target(url, known_rows)


@contextmanager
def limited_server() -> Iterator[Target]:
    """nginx lets 50 requests a second through to the load server, and refuses the rest with its default 503."""
    port = free_port()
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    with LoadServer(request_ms=100, workers=64) as behind:
        Path("nginx.conf").write_text(f"""
            daemon off; user {getpass.getuser()}; pid nginx.pid; error_log stderr crit; events {{}}
            http {{
                {temporary} access_log off; client_body_buffer_size 2m;
                limit_req_zone $server_port zone=all:1m rate=50r/s;
                server {{
                    listen 127.0.0.1:{port};
                    location / {{ limit_req zone=all burst=10 nodelay; proxy_pass {behind.origin}; }}
                }}
            }}
        """)
        program = Path(os.environ["SLUICE_CACHE"], "nginx/sbin/nginx")
        with listening([program, "-p", Path.cwd(), "-e", "stderr", "-c", "nginx.conf"], port) as url:
            yield Target(url)
