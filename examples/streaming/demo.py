"""Feeds events to a streaming query, kills it half way, restarts it, and computes its totals in other ways too."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import joblib

from launch import serve, spark_submit
from train import train

FILES = 4
KEYS = 3


def run_query_until(url: str, directory: Path, events: int) -> None:
    """Kills the query, with no chance to tidy up, once it has counted this many events."""
    counts: dict[str, int] = {}
    command = spark_submit("Totals", url, directory / "events", directory / "checkpoint")
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True) as query:
        try:
            for line in query.stdout or []:
                print(line, end="", flush=True)
                counts |= {key: int(count) for key, count in re.findall(r"^stream (\S+): count (\d+)", line)}
                if sum(counts.values()) >= events:
                    return
            raise SystemExit("The query ended by itself.")
        finally:
            query.kill()


with tempfile.TemporaryDirectory(prefix="sluice-streaming-") as name:
    directory = Path(name)
    train(directory)
    vectors = [json.loads(line)["vector"] for line in (directory / "rows.jsonl").read_text().splitlines()]
    events = [json.dumps({"key": f"clinic-{n % KEYS}", "vector": vector}) for n, vector in enumerate(vectors)]
    (directory / "events").mkdir()
    for n in range(FILES):
        (directory / "events" / f"{n}.json").write_text("\n".join(events[n::FILES]))

    with serve(joblib.load(directory / "model.joblib")) as url:
        run_query_until(url, directory, len(events) // 3)
        print("Killed the query. Restarting it from its checkpoint.", flush=True)
        run_query_until(url, directory, len(events))
        command = spark_submit("Comparison", url, directory / "events", directory / "dstream")
        subprocess.run(command, cwd=directory, check=True)
