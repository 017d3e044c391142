"""Runs of a given length, through client/TimedClient.scala."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from clients import Client

ENDLESS = 2**62

type Series = list[tuple[float, float]]  # seconds since the start, and a value


@dataclass(frozen=True)
class Timeline:
    failed: bool
    requests: int
    retries: int
    progress: Series
    batch_sizes: Series
    concurrencies: Series

    @property
    def rate(self) -> float:
        """Rows a second from the start to the last score."""
        return self._rate_since(self.progress[0])

    @property
    def steady_rate(self) -> float:
        """From the last step that ended within the first quarter of the time."""
        return self._rate_since(max(point for point in self.progress if point[0] <= self.progress[-1][0] / 4))

    def rates(self, seconds: float) -> Series:
        """Rows a second over stretches of at least this length, each at its end."""
        series: Series = []
        start, rows_before = self.progress[0]
        for time, rows in self.progress:
            if time - start >= seconds:
                series.append((time, (rows - rows_before) / (time - start)))
                start, rows_before = time, rows
        return series

    def _rate_since(self, point: tuple[float, float]) -> float:
        end, rows = self.progress[-1]
        return 0 if self.failed else (rows - point[1]) / (end - point[0])


@dataclass(frozen=True)
class Target:
    """A server, and the file of its rows and scores unless it is the load server."""

    url: str
    known_rows: Path | None = None


class TimedClient(Client):
    def __init__(self, name: str) -> None:
        super().__init__(name, "iterator", main="TimedClient")

    def score(
        self, target: Target, seconds: float, options: Mapping[str, object], *, step: int, most_rows: int = ENDLESS
    ) -> Timeline:
        fields = [
            seconds,
            step,
            target.known_rows or "-",
            self.name,
            self.route,
            target.url,
            most_rows,
            self.table_rows,
        ]
        fields += [f"{key}={value}" for key, value in options.items()]
        print(*fields, sep="\t", file=self.child.stdin, flush=True)
        return Timeline(**json.loads(self.read_line()))
