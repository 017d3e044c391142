"""The servers that `auto` is measured against, and a grid around the best fixed settings for each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial

from processes import LoadServer
from real_servers import flask_server, limited_server, mlflow_server, python_server
from timed import ENDLESS, Target


@dataclass(frozen=True)
class Case:
    title: str
    batch_sizes: Sequence[int]
    concurrencies: Sequence[int]
    # The load server's settings, or what starts a real server.
    server: Mapping[str, float] | Callable[[], AbstractContextManager[Target]]
    options: Mapping[str, str] = field(default_factory=dict)
    # The load server's workers through equal parts of a job.
    phases: Sequence[int] = ()
    # None where the rival cannot speak the protocol.
    rival_rows: int | None = ENDLESS

    @contextmanager
    def start(self) -> Iterator[tuple[Target, LoadServer | None]]:
        if callable(self.server):
            with self.server() as target:
                yield target, None
        else:
            with LoadServer(**self.server) as server:
                yield Target(server.url), server


# The largest batch of a grid is the most that the default maxBatchBytes holds, unless a timeout comes first.
CASES = {
    "a": Case("Flask under gunicorn", [500, 2000, 8333], [1, 2, 4, 8], flask_server),
    "b": Case("MLflow", [250, 1000, 3000], [1, 2, 4, 8], mlflow_server, rival_rows=None),
    "c": Case("A distant service", [625, 1250, 2500], [32, 64, 96, 128], {"request_ms": 100, "workers": 64}),
    "d": Case("A GPU", [625, 1250, 2500], [1, 2, 4, 8], {"request_ms": 20, "row_ms": 0.005, "workers": 1}),
    "e": Case(
        "A slow model",
        [1, 5, 20],
        [2, 4, 8, 12],
        {"row_ms": 10, "workers": 4},
        options={"requestTimeout": "5s"},
        rival_rows=4000,  # one request on each connection, which takes ten seconds
    ),
    "f": Case(
        "A gateway with a limit",
        [625, 1250, 2500],
        [4, 7, 8, 10],
        {"request_ms": 20, "row_ms": 0.01, "max_in_flight": 8},
    ),
    "g": Case("A changing fleet", [1250, 2500], [4, 12, 16, 24], {"request_ms": 20, "row_ms": 0.02}, phases=[4, 12, 4]),
    "h": Case("ThreadingHTTPServer", [2000, 8333], [1, 2, 4, 16, 64], partial(python_server, "threads")),
    "i": Case("Flask's own server", [2000, 8333], [1, 2, 4, 8], partial(python_server, "flask")),
    "j": Case("uvicorn", [2000, 8333], [1, 2, 4, 8], partial(python_server, "uvicorn")),
    "k": Case("nginx's limit_req", [1250, 2500], [4, 5, 6, 8], limited_server, rival_rows=None),
}
