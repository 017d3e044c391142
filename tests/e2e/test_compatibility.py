"""The program of tests/compatibility, compiled against the release by tools/history.sh, runs on the packaged jar."""

import re

import numpy as np
from numpy.testing import assert_allclose

from harness import CACHE

WAYS = [
    *["iterator", "several URLs", "fromScoreService", "fromScoreService in Java", "tryScore", "Dataset", "RDD"],
    *["syntax", "syntax with names", "Scoring", "Scoring in Java"],
    *["syntax with Columns", "syntax with Columns and a name", "Columns in Java"],
    *["call", "call in Java", "call with details"],
    *["function registered", "function from_java", "function defined", "function shared", "table function"],
    *["a scorer with stats", "an empty cache", "a full cache", "dedupe"],
    *["ScoreTransformer", "saved pipeline", "job limit"],
]


def test_a_program_compiled_against_the_release_runs_unchanged(launch, spark_line, example, tmp_path):
    rows = example.rows(20)
    np.savetxt(tmp_path / "rows", rows)
    program = CACHE / f"compatibility-{spark_line.version}/program.jar"
    with example.serve(tmp_path) as server:
        run = launch.submit(spark_line, "compatibility.Program", server.url(), tmp_path / "rows", app=program)

    scores = dict(re.findall(r"^scores by (.+): (.*)", run.output, re.MULTILINE))
    assert list(scores) == WAYS
    for way, values in scores.items():
        assert_allclose(np.array(values.split(), float), example.predict(rows), atol=1e-5, err_msg=way)
    assert "--features A,B,C" in run.output
