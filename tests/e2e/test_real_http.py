"""The example's Flask server under gunicorn, alone and behind nginx."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness.example import read_results
from harness.servers import nginx


@pytest.fixture(scope="module")
def gunicorn(example, tmp_path_factory):
    with example.serve(tmp_path_factory.mktemp("gunicorn"), workers=2) as server:
        yield server


@pytest.fixture
def score(launch, newest_spark, example, tmp_path):
    """Checks each score against the model's own, and gives the errors by row."""

    def run(url, rows, **options):
        rows.tofile(tmp_path / "rows")
        pairs = [f"{key}={value}" for key, value in options.items()]
        directory = launch.java(newest_spark, "sluice.programs.ScoreFile", tmp_path / "rows", url, *pairs).directory
        scores, errors = read_results(directory / "results.tsv")
        assert_allclose(np.delete(scores, list(errors)), example.predict(np.delete(rows, list(errors), 0)), atol=1e-5)
        return errors

    return run


def proxy_to(server):
    return f"location / {{ proxy_pass {server.url('')}; }}"


def test_sync_workers_with_more_requests_than_workers(score, example, gunicorn):
    assert score(gunicorn.url(), example.rows(20_000), batchSize=100, concurrency=8) == {}


def test_ten_bad_rows_in_100_000_are_found_within_the_bound(score, example, gunicorn):
    rows = example.rows(100_000)
    bad = np.random.default_rng(2).choice(len(rows), 10, replace=False)
    rows[bad, 3] = np.nan
    before = len(gunicorn.statuses())
    errors = score(gunicorn.url(), rows, batchSize=1000)
    assert sorted(errors) == sorted(bad)
    assert all("Input X contains NaN" in message for message in errors.values())
    assert len(gunicorn.statuses()) - before <= 100 + 10 * (2 * math.ceil(math.log2(1000)) + 27)


def test_nginx_that_chunks_its_replies_and_ends_connections_after_five(score, example, gunicorn, tmp_path):
    # A filter that might change the body makes nginx drop the length, and send chunks.
    block = f"keepalive_requests 5; sub_filter_types *; sub_filter 'never in a reply' ''; {proxy_to(gunicorn)}"
    with nginx(tmp_path, block) as front:
        assert score(front.url(), example.rows(20_000), batchSize=200, concurrency=2) == {}
        assert front.statuses() == [200] * 100


def test_the_default_body_passes_nginx_s_default_limit(score, example, gunicorn, tmp_path):
    with nginx(tmp_path, proxy_to(gunicorn)) as front:
        assert score(front.url(), example.rows(50_000), batchSize=50_000) == {}
        assert set(front.statuses()) == {200}


@pytest.mark.parametrize("lingering", ["on", "off"])
def test_a_413_splits_the_batch_and_the_limit_is_remembered(score, example, gunicorn, tmp_path, lingering):
    # Without lingering, nginx resets the connection while the body is still being written.
    with nginx(tmp_path, f"client_max_body_size 100k; lingering_close {lingering}; {proxy_to(gunicorn)}") as front:
        assert score(front.url(), example.rows(96_000), batchSize=8000, concurrency=2, prefetch=2) == {}
        statuses = front.statuses()
    assert 413 in statuses
    assert 413 not in statuses[len(statuses) // 2 :]
