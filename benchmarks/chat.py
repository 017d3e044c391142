"""A language model that takes seconds and has a quota of tokens, beside a pandas UDF that knows both."""

import json
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from clients import Client
from measure import QUICK, Effort, Table, print_table
from processes import ROOT, Process, Run

TOKENS_PER_MINUTE = 800_000
WORKERS = 256
SERVICE = f"--seconds 2 10 --workers {WORKERS} --tokens-per-minute {TOKENS_PER_MINUTE} --outage-ratio 0.01"


def score(client: Client, rows: int, service: str, **options: object) -> tuple[Run, dict[str, int]]:
    with Process(
        [sys.executable, ROOT / "tests/e2e/model_servers/hosted_app.py", *service.split()], "hosted"
    ) as server:
        url = f"http://127.0.0.1:{int(server.read_line())}/job"
        client.table_rows = rows
        run = client.run([f"{url}/v1/chat/completions"], rows, **options)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            return run, json.load(reply)


def chat(effort: Effort) -> Table:
    """A chat model: 2 to 10 s a request, 256 at once, a quota of tokens and 1% of 503s"""
    rows = 200 if effort == QUICK else 12_000

    def measure(name: str, **options: object) -> list[str]:
        with Client(name, "chat", heap="1g") as client:
            score(client, rows, "--seconds 0 0", **options | {"tokensPerMinute": 1e9} if options else {})
            run, counts = score(client, rows, SERVICE, **options)
        figures = [
            f"{run.seconds:.1f}",
            f"{run.cpu_seconds:.2f}",
            f"{counts['requests']:,}",
            f"{counts['throttled']:,}",
        ]
        return [name, f"{run.rows:,}", *figures, f"{60 * counts['tokens'] / run.seconds:,.0f}"]

    # Both mostly wait, so they run side by side, each with a server of its own.
    with ThreadPoolExecutor(1) as threads:
        rival = threads.submit(measure, "openai", concurrency=WORKERS, tokensPerMinute=TOKENS_PER_MINUTE)
        heading = ["Client", "Rows", "Seconds", "CPU seconds", "Requests", "429s", "Tokens a minute"]
        return print_table(heading, [measure("sluice"), rival.result()])
