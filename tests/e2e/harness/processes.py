"""Child processes that never outlive their test."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path


@contextlib.contextmanager
def process_group(command, log: Path, *, env=None, cwd=None, stop_signal=signal.SIGTERM):
    """Starts a command with its output in `log`. At the end it gets `stop_signal`, and then its group is killed."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            [str(part) for part in command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=os.environ | {key: str(value) for key, value in (env or {}).items()},
            cwd=cwd or log.parent,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        process.send_signal(stop_signal)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(10)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def tail(log: Path, lines=60) -> str:
    return f"The end of {log}:\n" + "\n".join(log.read_text(errors="replace").splitlines()[-lines:])


def executors_of(driver: int) -> list[int]:
    children = [
        pid for task in Path(f"/proc/{driver}/task").iterdir() for pid in (task / "children").read_text().split()
    ]
    return [int(pid) for pid in children if b"ExecutorBackend" in Path(f"/proc/{pid}/cmdline").read_bytes()]
