"""The commands that a newcomer types first."""

import json
import re
import socket
import subprocess

import pytest

from harness import ROOT


def dev(*args):
    result = subprocess.run([ROOT / "dev", *args], capture_output=True, text=True, timeout=1200, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_run_scores_the_example_and_stops_its_server():
    output = dev("run")
    assert re.search(r"\|sample-0\| *\d", output)
    assert re.search(r"Scored 1,138,000 rows .* [\d,]+ rows a second", output)
    assert "Every score matches the model's own prediction." in output
    port = int(re.search(r"http://127\.0\.0\.1:(\d+)/score", output)[1])
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_bench_compares_the_clients():
    output = dev("bench", "--quick", "iterator", "--batch", "100")
    rivals = re.findall(r"^\| raw, iterator \| 100 \| ([\w ]+) \|.*\dx \|", output, re.MULTILINE)
    assert rivals == ["Netty", "akka", "the floor"]
    report = json.loads((ROOT / "build/benchmarks.json").read_text())
    assert [result["beside"] for result in report["comparisons"]] == rivals


@pytest.mark.release
def test_bench_compares_with_a_commit():
    output = dev("bench", "--against", "HEAD", "--quick", "iterator", "--batch", "100")
    (ratios,) = re.findall(r"^\| iterator \| 100 \|.*\| (\d+\.\d+) \| (\d+\.\d+) \|", output, re.MULTILINE)
    assert all(0.1 < float(ratio) < 10 for ratio in ratios)


def test_run_passes_arguments_to_the_ready_job():
    assert "--features A,B,C" in dev("run", "--help")
