"""Real model servers with the models of tests/e2e/model_servers, and Spark jobs against them."""

import contextlib
import json
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness import CACHE, ROOT
from harness.api_servers import start_api
from harness.servers import Server, free_port, nginx, serve
from mlflow_launcher import launch_mlflow

OPENAI, ANTHROPIC, RESPONSES = "/v1/chat/completions", "/v1/messages", "/v1/responses"
SOURCES = ROOT / "tests/e2e/model_servers"
BIN = CACHE / "python-servers/bin"
ENV = {"PATH": f"{BIN}:/usr/bin:/bin", "MLFLOW_DISABLE_TELEMETRY": "true", "OMP_NUM_THREADS": "1"}
LLAMA = {
    "llama": ["minilm", "--embeddings", "--alias", "embedding"],  # OGX tells a model's kind by its name
    "llama-chat": ["smollm-135M", "--parallel", 1, "--ctx-size", 1024],
    "llama-rerank": ["reranker", "--reranking"],
}


@contextlib.contextmanager
def serve_mlflow(model: Path, **env):
    with launch_mlflow(model, ENV | env) as server:
        server.wait_until_ready()
        yield Server(server.port, server.process, server.log)


@contextlib.contextmanager
def serve_aws(container, directory: Path):
    """`container` is another server, for a `with`."""
    with container as behind:
        port = free_port()
        command = [sys.executable, SOURCES / "aws_app.py", "--port", port, "--container", behind.port]
        with serve(command, port, directory) as server:
            yield server


def start(name: str, directory: Path):
    """The server, for a `with`. `directory` holds the trained models."""
    port = free_port()

    def run(ready_path, *command, env=None, **more):
        return serve(command, port, directory, ready_path=ready_path, env=ENV | (env or {}), **more)

    match name:
        case "mlflow-patients" | "mlflow-wine" | "mlflow-tensor" | "mlflow-binary" | "mlflow-nested":
            return serve_mlflow(directory / name)
        case "mlflow-table":
            # With this, pandas 2 infers the types of texts as pandas 3 does.
            return serve_mlflow(directory / name, PANDAS_FUTURE_INFER_STRING="1")
        case "aws":
            return serve_aws(start("mlflow-wine", directory), directory)
        case "mlserver":
            ports = {"HTTP": port, "GRPC": free_port(), "METRICS": free_port()}
            env = {f"MLSERVER_{kind}_PORT": number for kind, number in ports.items()}
            env |= {"MLSERVER_HOST": "127.0.0.1", "MLSERVER_PARALLEL_WORKERS": 0}
            return run("/v2/health/ready", BIN / "mlserver", "start", "mlserver", env=env)
        case "kserve":
            options = ["--http_port", port, "--enable_grpc", "false"]
            return run("/v2/models/wine/ready", BIN / "python", SOURCES / "kserve_app.py", *options)
        case "triton":
            env = {"LD_LIBRARY_PATH": CACHE / "toolchain/lib", "PYTRITON_HOME": directory / "pytriton"}
            command = [BIN / "python", SOURCES / "triton_app.py", port]
            return run("/v2/models/unbatched-half/ready", *command, env=env, stop_signal=signal.SIGINT)
        case "llama" | "llama-chat" | "llama-rerank":
            model, *options = LLAMA[name]
            options += ["--host", "127.0.0.1", "--port", port, "--offline", "--no-webui", "--threads", 1]
            return run("/health", CACHE / "llama/bin/llama-server", "-m", CACHE / model / "model.gguf", *options)
        case "hosted" | "hosted-quota":
            quota = ["--tokens-per-minute", 300_000, "--first-share", 0.02] if name == "hosted-quota" else []
            return run("/ready", sys.executable, SOURCES / "hosted_app.py", "--port", port, *quota)
        case "hosted-billing":
            return run("/ready", sys.executable, SOURCES / "billing_app.py", "--port", port)
        case "hosted-decisions":
            return run("/ready", sys.executable, SOURCES / "decisions_app.py", "--port", port)
        case "bentoml":
            command = [CACHE / "python-bentoml/bin/bentoml", "serve", "bento_app:Vision", "--working-dir", SOURCES]
            env = {"BENTOML_HOME": directory / "bentoml", "BENTOML_DO_NOT_TRACK": "true"}
            return run("/readyz", *command, "--host", "127.0.0.1", "--port", port, env=env)
        case "fastapi" | "rest":
            options = ["--app-dir", SOURCES, "--host", "127.0.0.1", "--port", port]
            return run(
                "/openapi.json", BIN / "uvicorn", "rest_app:app" if name == "rest" else "homemade_app:app", *options
            )
    return start_api(name, directory)


@dataclass(eq=False)
class Job:
    """Scores the rows of an SQL query, or with `check` only checks them. With `estimate`, that comes first.

    With `gateway`, the requests pass through an nginx of their own, whose `location` has those directives. A `path`
    that is a whole URL is asked of the server as a proxy. `$DIRECTORY` in an option is the server's own, and so are
    `$ORIGIN` and `$PORT` there or in the query, for a column of URLs. Nothing listens on `$CLOSED_PORT`.
    """

    server: str
    path: str
    query: str
    features: list[str]
    options: dict = field(default_factory=dict)
    gateway: str | None = None
    check: bool = False
    estimate: bool = False

    def described(self, front: Server) -> dict:
        is_url = self.path.startswith("http")
        options = self.options | ({"proxy": front.url("")} if is_url else {})
        url = front.url(self.path) if self.path.startswith("/") else self.path
        asked = {"check": self.check, "estimate": self.estimate}
        text = json.dumps({"url": url, "query": self.query, "features": self.features, "options": options} | asked)
        text = text.replace("$ORIGIN", front.url("")).replace("$PORT", str(front.port))
        return json.loads(text.replace("$CLOSED_PORT", str(free_port())))


def texts(values):
    return f"select explode(array({', '.join(f'string(x{text.encode().hex()!r})' for text in values)})) text"


def with_jobs(**jobs):
    return pytest.mark.parametrize("result", jobs.values(), ids=jobs, indirect=True)


@dataclass
class Result:
    outcome: dict
    server: Server

    def _get(self, key):
        assert key in self.outcome, str(self.outcome)[:3000]
        return self.outcome[key]

    rows = property(lambda self: self._get("rows"))
    report = property(lambda self: self._get("report"))
    stats = property(lambda self: self._get("stats"))
    estimate = property(lambda self: self._get("estimate"))
    error = property(lambda self: self._get("error"))


@contextlib.contextmanager
def run_jobs(jobs: list[Job], directory: Path, launch, spark):
    """Gives each job's result, from one JVM. The servers that they need run until the `with` ends."""
    names = sorted({job.server for job in jobs})
    if not all(name.startswith(("llama", "hosted", "api")) for name in names):
        subprocess.run([BIN / "python", SOURCES / "train.py"], cwd=directory, env=ENV, check=True)
    with contextlib.ExitStack() as stack:
        with ThreadPoolExecutor(len(names)) as pool:
            started = pool.map(lambda name: stack.enter_context(start(name, directory)), names)
            servers = dict(zip(names, started, strict=True))

        def front_of(job):
            if job.gateway is None:
                return servers[job.server]
            location = f"location / {{ proxy_pass {servers[job.server].url('')}; {job.gateway} }}"
            return stack.enter_context(nginx(directory, location))

        fronts = {job: front_of(job) for job in jobs}
        listed = [job.described(front) for job, front in fronts.items()]
        (directory / "jobs.json").write_text(json.dumps(listed).replace("$DIRECTORY", str(directory)))
        launch.submit(spark, None, directory, app=SOURCES / "score_jobs.py", timeout=600)
        outcomes = pickle.loads((directory / "results.pickle").read_bytes())
        yield {job: Result(outcome, fronts[job]) for job, outcome in zip(jobs, outcomes, strict=True)}
