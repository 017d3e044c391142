"""`auto` on services that take seconds, serve hundreds at once or throttle."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from clients import Client
from measure import QUICK, Effort, Table, print_table
from processes import LoadServer

WIDE = {"workers": 256}


@dataclass(frozen=True)
class Service:
    title: str
    rows: int
    server: Mapping[str, float]
    # What someone who knew the server would set.
    best: Mapping[str, object] = field(default_factory=lambda: {"concurrency": 256})
    batch_size: int | str = 1


SERVICES = [
    Service("2 s, 256 at once", 5000, {"request_ms": 2000, **WIDE}),
    Service("Log-normal around 3 s, 256 at once", 3000, {"request_ms": 3000, "spread": 0.6, **WIDE}),
    Service("1 s, but 1% take 30 s", 5000, {"request_ms": 1000, "straggler_ratio": 0.01, **WIDE}),
    Service("0.5 s for each row of a batch", 5000, {"row_ms": 500, **WIDE}, batch_size="auto"),
    Service("1 s, and 1% get 503", 5000, {"request_ms": 1000, "refusal_ratio": 0.01, **WIDE}),
    Service(
        "2 s, 20 a second",
        2000,
        {"request_ms": 2000, "per_second": 20},
        best={"concurrency": 256, "maxRequestsPerSecond": 20},
    ),
]


def services(effort: Effort) -> Table:
    """Slow, wide and throttling services, through a DataFrame, on `auto` and on the best fixed settings"""

    def score(client: Client, service: Service, options: Mapping[str, object]) -> tuple[float, float]:
        with LoadServer(**service.server) as server:
            run = client.run([server.url], 20 if effort == QUICK else service.rows, **options)
            stats = server.stats()
        return run.seconds, stats["rejected"] / stats["requests"]

    def rows() -> Iterator[list[str]]:
        with LoadServer() as idle:
            for client in (auto, fixed):
                client.run([idle.url], 20_000, batchSize=1)
        for service in SERVICES:
            # Both mostly wait, so they run side by side, each with a server of its own.
            best = threads.submit(score, fixed, service, {"batchSize": 1, **service.best})
            seconds, refused = score(auto, service, {"batchSize": service.batch_size})
            yield [service.title, f"{service.rows:,}", f"{seconds:.1f}", f"{best.result()[0]:.1f}", f"{refused:.1%}"]

    with (
        Client("sluice", "range", heap="1g") as auto,
        Client("sluice", "range", heap="1g") as fixed,
        ThreadPoolExecutor(1) as threads,
    ):
        return print_table(["Service", "Rows", "auto, s", "Best fixed, s", "Refused on auto"], rows())
