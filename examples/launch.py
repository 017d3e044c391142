"""What the examples share: a model server, and Spark in local mode. `./dev` names the jars in the environment."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib

EXAMPLES = Path(__file__).resolve().parent
SPARK_SETTINGS = {
    "spark.master": "local[2]",
    "spark.jars": os.environ["SLUICE_JAR"],
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.driver.extraJavaOptions": f"-Dlog4j2.configurationFile={EXAMPLES}/log4j2.properties",
}

# So that a stopped example stops its servers too.
signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


@contextmanager
def serve(model: object) -> Iterator[str]:
    """Serves a scikit-learn classifier with server.py, and gives its URL."""
    # gunicorn gets a socket that already listens, so that any free port will do and nobody has to wait.
    with tempfile.NamedTemporaryFile() as file, socket.create_server(("127.0.0.1", 0)) as listener:
        joblib.dump(model, file.name)
        command = ["gunicorn", "--bind", f"fd://{listener.fileno()}", "--workers", "2", "--preload"]
        command += ["--no-control-socket", "--log-level", "warning", "server:app"]
        env = os.environ | {"MODEL": file.name, "OMP_NUM_THREADS": "1"}
        with subprocess.Popen(command, cwd=EXAMPLES, env=env, pass_fds=[listener.fileno()]) as server:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/score"
            finally:
                server.terminate()


def spark_submit(main_class: str, *arguments: str | Path) -> list[str | Path]:
    """The command for one of the Scala examples."""
    settings = [part for key, value in SPARK_SETTINGS.items() for part in ("--conf", f"{key}={value}")]
    program = Path(os.environ["SPARK_HOME"], "bin/spark-submit")
    return [program, *settings, "--class", main_class, os.environ["EXAMPLES_JAR"], *arguments]
