import inspect
import re
import subprocess
import threading

from sluice import Scorer

TEXT = {"protocol": "rest", "replyFormat": "text"}


def test_the_preview_runs_in_a_shell(spark, echo):
    command = Scorer(echo.url, **TEXT, bearerToken="a-marker").preview(spark.sql('select "it\'s" text'), "text")
    assert (repr(command), "marker" in command, echo.seen) == (command, False, [])
    env = {"SLUICE_BEARER_TOKEN": "mine", "PATH": "/usr/bin:/bin"}
    assert subprocess.check_output(command, shell=True, env=env, text=True) == """{"text":"it's"}"""
    assert echo.seen == ["Bearer mine"]


def test_the_preview_writes_a_row_as_the_job_does(spark, echo):
    rows = spark.sql("select date'1582-10-10' day")  # which the two routes write differently
    for route in ("auto", "mapPartitions"):
        scorer = Scorer(echo.url, **TEXT, outputType="string", route=route)
        assert scorer.score(rows, "day").select("score").first()[0] in scorer.preview(rows, "day")


def test_stats_and_details_tell_what_was_sent(spark, echo):
    scorer = Scorer(echo.url, **TEXT, details=True, price={"request": 0.25})
    assert scorer.stats()["rows"] == 0
    rows = scorer.score(spark.range(3), "id").collect()
    assert [(row.score_details.status, row.score_details.attempts) for row in rows] == [(200, 1)] * 3
    assert spark.range(2).select(scorer("id")["details"]["status"]).collect() == [(200,)] * 2
    counts = {"rows": 5, "cachedRows": 0, "failedRows": 0, "requests": 5, "inputTokens": 0, "outputTokens": 0}
    assert scorer.stats() == counts | {"statuses": {200: 5}, "cost": 1.25, "cachedInputTokens": 0, "reasoningTokens": 0}


def test_progress_is_printed_in_the_cell_that_runs_the_job(spark, echo, capsys):
    from IPython import InteractiveShell

    shell = InteractiveShell.instance()
    try:
        scorer = Scorer(echo.url, **TEXT, progress=True, maxRequestsPerSecond=20, price={"request": 0.5})
        shell.user_ns["scored"] = scorer.score(spark.range(0, 90, 1, 6), "id")
        shell.run_cell("pass").raise_error()
        shell.run_cell("scored.collect(); import sys; print('collected', file=sys.stderr)").raise_error()
    finally:
        InteractiveShell.clear_instance()
    assert "sluice-progress" not in [thread.name for thread in threading.enumerate()]
    during, _, after = capsys.readouterr().err.partition("collected")
    # A Connect client of Spark 3.5 is told nothing while a query runs.
    if not hasattr(spark, "_client") or spark.version >= "4":
        assert re.search(r"/echo: \d\d of 90 rows, [\d.]+ rows/s, 0 failed, cost [\d.]+, about \d+ s left", during)
        assert re.search(r"/echo: 90 rows, .* cost 45.00, done in \d+ s", during + after)


def test_an_editor_finds_each_option_and_its_meaning():
    import jedi

    (found,) = jedi.Script(
        "import sluice\nsluice.Scorer('u', outputT", environment=jedi.InterpreterEnvironment()
    ).complete()
    assert found.name == "outputType="
    assert {"onError", "header", "awsRegion"} < set(inspect.signature(Scorer).parameters)
    assert "onError: `keep` gives a bad row" in inspect.getdoc(Scorer.__init__)
    assert Scorer("u", header={"a": "b"}, prefetch=2) == Scorer("u", **{"header.a": "b", "prefetch": "2"})
