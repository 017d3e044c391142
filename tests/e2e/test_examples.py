"""Each example, started as the manual says."""

import json
import re
import subprocess
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from csv import DictReader

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score

from harness import ROOT


def run_example(directory, *args):
    command = [ROOT / "dev", "example", *args]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=900, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def read_csv_parts(directory):
    return [row for part in sorted(directory.glob("*.csv")) for row in DictReader(part.read_text().splitlines())]


def test_churn_scores_every_customer_in_both_ways(tmp_path):
    output = run_example(tmp_path, "churn")
    assert re.search(r"2,000 customers. A blank TotalCharges counts as 0, which [1-9]\d have", output)
    rows = read_csv_parts(tmp_path / "churn-predictions")
    assert [row["customerID"] for row in rows] == [f"{n:04}-DEMO" for n in range(2000)]
    left = [row["Churn"] == "Yes" for row in rows]
    for column in ("churn_risk", "mlflow_risk"):
        risks = [float(row[column]) for row in rows]
        assert roc_auc_score(left, risks) > 0.72
        # A logistic regression's mean prediction on its own training rows is their rate, if the encoding is the same.
        assert np.mean(risks) == pytest.approx(np.mean(left), abs=1e-3)


@pytest.mark.release
def test_reviews_get_a_label_and_typed_facts(tmp_path):
    output = run_example(tmp_path, "reviews")
    small, large = map(int, re.findall(r"The (?:small|large) model labelled (\d+) reviews", output))
    assert 0 < small == 6 - large < 6, output
    assert 6 < int(re.search(r'{"rows": 6, "requests": (\d+), "inputTokens": ', output)[1]) < 12
    assert len(re.findall(r"\|(?:positive|negative)\|[^|]+\|\d+ *\|\d+ *\|NULL\|", output)) == 6, output


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    data = tmp_path_factory.mktemp("service") / "data"
    command = [ROOT / "dev", "example", "service", "--data", data, "--port", "0"]
    with subprocess.Popen(command, cwd=data.parent, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/jobs", process.stdout.readline())[0]

            def post(**job):
                request = urllib.request.Request(url, json.dumps(job).encode(), {"Content-Type": "application/json"})
                try:
                    reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=300)
                except urllib.error.HTTPError as error:
                    reply = error
                with reply:
                    return reply.status, json.load(reply)

            yield data, post
        finally:
            process.terminate()


def test_service_serves_jobs_side_by_side_however_the_file_was_saved(service):
    data, post = service
    header, *lines = (data / "customers.csv").read_text().splitlines()
    saved = "\r\n".join(["\ufeffCustomers, 2024", "", header.upper(), *lines, ",,,"]).replace(",", ";")
    (data / "excel.csv").write_text(saved.replace("One year", "One\N{NO-BREAK SPACE}year"))
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda name: post(input=f"{name}.csv", output=f"out/{name}"), ["customers", "excel"]))
    rows = read_csv_parts(data / "out/customers")
    assert replies == 2 * [(200, {"rows": 2000, "at_risk": sum(float(row["churn_risk"]) >= 0.5 for row in rows)})]
    assert [row["at_risk"] for row in read_csv_parts(data / "out/excel")] == [row["at_risk"] for row in rows]
    assert post(input="customers.csv", output="out/excel")[0] == 409


def test_service_keeps_to_its_directory_and_names_bad_input(service):
    data, post = service
    text = (data / "customers.csv").read_text()
    (data.parent / "outside.csv").write_text(text)
    (data / "link.csv").symlink_to(data.parent / "outside.csv")
    for name in ("../outside.csv", str(data.parent / "outside.csv"), "link.csv", "{..,x}/outside.csv", "", 7):
        assert "under the data directory" in post(input=name, output="a")[1]["error"]
        assert "under the data directory" in post(input="customers.csv", output=name)[1]["error"]
    (data / "text.csv").write_text(text.replace(", ,", ",n/a,"))
    assert "TotalCharges is not a number" in post(input="text.csv", output="a")[1]["error"]
    assert post(input="absent.csv", output="a") == (400, {"error": "absent.csv: No such file or directory."})
    assert not (data / "a").exists()


@pytest.mark.release
def test_streaming_totals_survive_a_kill(tmp_path, example):
    output = run_example(tmp_path, "streaming")
    before, _, after = output.partition("Killed the query")
    scores = example.predict(load_breast_cancer().data.astype(np.float32))
    assert "stream clinic-0: count 190" not in before
    for label in ("stream", "batch", "dstream"):
        found = re.findall(rf"^{label} clinic-(\d): count (\d+), mean (\S+)", after, re.MULTILINE)
        totals = {int(key): (int(count), float(mean)) for key, count, mean in found}
        assert totals == {
            key: (len(scores[key::3]), pytest.approx(scores[key::3].mean(), abs=1e-5)) for key in range(3)
        }


@pytest.mark.release
def test_graph_scores_users_by_their_place(tmp_path):
    (tmp_path / "friends.tsv").write_text("user\tfriend\n1\t2\n2\t1\n2\t3\n3\t1\n\n3\t4\n4\t5\n")
    header, *lines = run_example(tmp_path, "graph", "friends.tsv", "--from", "2").splitlines()
    users = {row["user"]: {k: float(v) for k, v in row.items()} for row in DictReader([header, *lines], delimiter="\t")}
    places = {user: (row["degree"], row["triangles"], row["distance"]) for user, row in users.items()}
    assert places == {"1": (2, 1, 1), "2": (2, 1, 0), "3": (3, 1, 1), "4": (2, 0, 2), "5": (1, 0, 3)}
    assert max(users, key=lambda user: users[user]["pagerank"]) == "3"
    assert list(users) == ["2", "3", "1", "4", "5"]
