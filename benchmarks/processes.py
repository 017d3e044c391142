"""Child processes, and the load server."""

import json
import os
import subprocess
import tempfile
import urllib.parse
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parent.parent
NATIVE = ROOT / "build/release/benchmarks/server"


@contextmanager
def scratch() -> Iterator[None]:
    """A new working directory, for the children's logs and files."""
    with tempfile.TemporaryDirectory(prefix="sluice-bench-") as directory, chdir(directory):
        yield


class Process:
    """A child that answers in lines. It runs in the working directory, and is killed at the end of a `with`."""

    def __init__(self, command: Sequence[str | Path], name: str) -> None:
        self.log = Path(f"{name}.log")
        with self.log.open("a") as log:
            self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True)
        self.proc = Path("/proc", str(self.child.pid))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.child.kill()
        self.child.communicate()

    def read_line(self) -> str:
        assert self.child.stdout
        if line := self.child.stdout.readline():
            return str(line)
        raise SystemExit(f"{self.log.stem} ended with status {self.child.wait()}:\n{self.log.read_text()[:20_000]}")

    def status(self, field: str) -> int:
        """A number from /proc/PID/status, such as Threads or VmRSS (in KiB)."""
        fields = dict(line.split(":", 1) for line in (self.proc / "status").read_text().splitlines())
        return int(fields[field].split()[0])

    def cpu_seconds(self) -> float:
        user, system = (self.proc / "stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def threads_named(self, prefix: str) -> int:
        count = 0
        for thread in (self.proc / "task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                count += (thread / "comm").read_text().startswith(prefix)
        return count

    def sockets(self) -> int:
        count = 0
        for descriptor in (self.proc / "fd").iterdir():
            with suppress(FileNotFoundError):
                count += str(descriptor.readlink()).startswith("socket:")
        return count


class LoadServer(Process):
    """Takes the settings that server/model.hpp lists."""

    def __init__(self, **settings: object) -> None:
        super().__init__([NATIVE / "load_server", *(f"{name}={value}" for name, value in settings.items())], "server")
        self.port = int(self.read_line())
        self.origin = f"{'https' if 'certificate' in settings else 'http'}://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/score"

    def stats(self) -> dict[str, int]:
        return dict(json.loads(self._call("/stats", None)))

    def change(self, **settings: object) -> None:
        self._call(f"/settings?{urllib.parse.urlencode(settings)}", b"")

    def _call(self, target: str, body: bytes | None) -> bytes:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.origin + target, body) as reply:
            return bytes(reply.read())


@dataclass(frozen=True)
class Run:
    rows: int
    seconds: float
    cpu_seconds: float
    heap_bytes: float = 0

    @property
    def rate(self) -> float:
        return self.rows / self.seconds

    @property
    def cpu_nanos(self) -> float:
        return 1e9 * self.cpu_seconds / self.rows
