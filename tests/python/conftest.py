"""These tests run in a new virtual environment that has the package installed: see tests/e2e/test_python.py.

The session has no jar, and its executor is a process of its own. With CONNECT_URL, it is a Spark Connect session.
"""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pyspark.sql import SparkSession


def pytest_collection_modifyitems(items):
    other = "classic" if "CONNECT_URL" in os.environ else "connect"
    items[:] = [item for item in items if not item.get_closest_marker(other)]


def pytest_configure(config):
    for kind in ("classic", "connect"):
        config.addinivalue_line("markers", f"{kind}: is about that kind of session alone")


@pytest.fixture(scope="session")
def spark():
    if "CONNECT_URL" in os.environ:
        session = SparkSession.builder.remote(os.environ["CONNECT_URL"]).getOrCreate()
    else:
        session = SparkSession.builder.config(map=json.loads(os.environ["SPARK_SETTINGS"])).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def url():
    return os.environ["MODEL_URL"]


@pytest.fixture(scope="session")
def rows(spark):
    """Each with the model's own prediction."""
    return spark.read.schema("id string, vector array<float>, expected double").json(os.environ["MODEL_ROWS"])


@pytest.fixture
def echo():
    """Answers a POST with its own body. `seen` has the Authorization header of each."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            seen.append(self.headers["Authorization"])
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.url, server.seen = f"http://127.0.0.1:{server.server_port}/echo", seen
        yield server
        server.shutdown()
