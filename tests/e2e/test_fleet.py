"""Two executor processes score against three real servers, while servers and an executor are killed."""

import contextlib
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness.example import read_results

OUTAGE_SECONDS = 20


class Fleet:
    def __init__(self, example, directory, stack):
        self.start = lambda port=None: stack.enter_context(example.serve(directory, port=port))
        self.servers = [self.start() for _ in range(3)]
        self.job = None

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert not self.job.done(), f"The job ended early: {self.job.result()}"
            assert time.monotonic() < deadline
            time.sleep(0.1)

    def wait_for_scores_from(self, servers):
        wanted = [(server, server.statuses().count(200) + 5) for server in servers]
        self.wait_until(lambda: all(server.statuses().count(200) >= count for server, count in wanted))

    def kill(self, count):
        for server in self.servers[:count]:
            os.killpg(server.process.pid, signal.SIGKILL)
            server.process.wait()

    def restart(self, count):
        with ThreadPoolExecutor() as pool:
            self.servers[:count] = pool.map(self.start, [server.port for server in self.servers[:count]])


def disturb_servers(fleet):
    fleet.wait_for_scores_from(fleet.servers)
    fleet.kill(1)
    fleet.wait_for_scores_from(fleet.servers[1:])
    fleet.restart(1)
    fleet.wait_for_scores_from(fleet.servers[:1])
    fleet.kill(3)
    time.sleep(OUTAGE_SECONDS)
    fleet.restart(3)
    fleet.wait_for_scores_from(fleet.servers)


def kill_an_executor(fleet, directory):
    fleet.wait_for_scores_from(fleet.servers)
    os.kill(int((directory / "executor.task-0-0").read_text()), signal.SIGKILL)


@pytest.fixture(scope="module")
def jobs(launch, newest_spark, example, tmp_path_factory):
    """The directory of a run of sluice.programs.FleetJob: a quiet job, one that loses servers, one an executor."""
    directory = tmp_path_factory.mktemp("fleet")
    example.rows(60_000).tofile(directory / "rows")

    @contextlib.contextmanager
    def in_the_middle_of(job):
        fleet.wait_until(lambda: len(list(directory.glob(f"{job}.task-*"))) >= 2)
        yield
        assert not (directory / f"{job}.tsv").exists()
        (directory / f"{job}.slow").unlink()

    for job in ("servers", "executor"):
        (directory / f"{job}.slow").touch()
    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
        fleet = Fleet(example, directory, stack)
        arguments = [directory, directory / "rows", "quiet,servers,executor", *(one.url() for one in fleet.servers)]
        settings = {
            "master": "local-cluster[2,1,1024]",
            "conf": {"spark.scheduler.minRegisteredResourcesRatio": 1, "spark.cores.max": 2},
        }
        fleet.job = pool.submit(launch.submit, newest_spark, "sluice.programs.FleetJob", *arguments, **settings)
        with in_the_middle_of("servers"):
            disturb_servers(fleet)
        with in_the_middle_of("executor"):
            kill_an_executor(fleet, directory)
        fleet.job.result()
    return directory


def scores_of(jobs, job):
    scores, errors = read_results(jobs / f"{job}.tsv")
    assert errors == {}
    return scores


def attempts_of(jobs, job):
    return {path.name.removeprefix(f"{job}.task-"): path.read_text() for path in jobs.glob(f"{job}.task-*")}


def test_a_quiet_job_gives_the_model_s_own_scores(jobs, example):
    assert_allclose(scores_of(jobs, "quiet"), example.predict(example.rows(60_000)), atol=1e-5)


def test_losing_one_server_and_then_all_fails_no_task_and_changes_no_score(jobs):
    attempts = attempts_of(jobs, "servers")
    assert sorted(attempts) == ["0-0", "1-0"]
    assert len(set(attempts.values())) == 2
    assert_array_equal(scores_of(jobs, "servers"), scores_of(jobs, "quiet"))


def test_losing_an_executor_redoes_only_its_task_and_changes_no_score(jobs):
    assert sorted(attempts_of(jobs, "executor")) == ["0-0", "0-1", "1-0"]
    assert_array_equal(scores_of(jobs, "executor"), scores_of(jobs, "quiet"))
