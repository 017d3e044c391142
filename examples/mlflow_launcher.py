"""Starts `mlflow models serve`, for the examples, the benchmarks and the tests."""

import os
import signal
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

HOST = "127.0.0.1"


@dataclass(frozen=True)
class MlflowServer:
    port: int
    process: subprocess.Popen[bytes]
    log: Path

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}/invocations"

    def wait_until_ready(self, seconds: float = 180) -> None:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + seconds
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), direct.open(f"http://{HOST}:{self.port}/ping", timeout=5):
                return
            time.sleep(0.1)
        raise RuntimeError(f"MLflow did not start:\n{self.log.read_text(errors='replace')}")


@contextmanager
def launch_mlflow(model: Path, env: Mapping[str, str] | None = None) -> Iterator[MlflowServer]:
    """Serves a saved model for the length of a `with`, which begins while the server is still starting.

    The log goes beside the model. A PATH in `env` chooses another installation of MLflow.
    """
    env = {**os.environ, "MLFLOW_DISABLE_TELEMETRY": "true", "OMP_NUM_THREADS": "1", **(env or {})}
    log = model.with_suffix(".log")
    with socket.socket() as reserved, log.open("w") as output:
        # Bound but not listening, it keeps the port from other programs while MLflow starts.
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind((HOST, 0))
        port = reserved.getsockname()[1]
        command = ["mlflow", "models", "serve", "-m", str(model.resolve()), "--env-manager", "local"]
        command += ["-h", HOST, "-p", str(port)]
        with subprocess.Popen(
            command,
            cwd=model.parent,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as process:
            try:
                yield MlflowServer(port, process, log)
            finally:
                # The server is a child of the command, and has nothing to save.
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
