import os
import re
import traceback
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from pyspark.sql import functions as F
from pyspark.sql import types as T

import sluice
from sluice import Scorer, SluiceError
from sluice._options import as_text

CHECKOUT = Path(os.environ["SLUICE_CHECKOUT"])


def assert_right(scored, column="score"):
    found = scored.select(column, "expected").collect()
    assert len(found) == 569
    assert [row[0] for row in found] == pytest.approx([row[1] for row in found], abs=1e-5)


def test_scores_without_a_row_passing_through_python(rows, url, capsys):
    scored = Scorer(url, batchSize=100, ordered=True, required=["vector"], sendAs={"vector": "x"}).score(rows, "vector")
    assert scored.columns == ["id", "vector", "expected", "score"]
    scored.explain()
    plan = capsys.readouterr().out
    assert "SluiceScore" in plan
    assert "Python" not in plan
    assert_right(scored)


def test_scores_a_stream(spark, rows, url):
    events = spark.readStream.schema(rows.schema).json(os.environ["MODEL_ROWS"] + "*")
    query = Scorer(url).score(events, ["vector"]).writeStream.format("memory").queryName("scored").start()
    query.processAllAvailable()
    query.stop()
    assert_right(spark.table("scored"))


def test_the_readmes_snippet_runs(rows, url):
    (snippet,) = re.findall(r"```python\n(churn = .*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)
    snippet = snippet.replace("http://mlflow:5000/invocations", url)
    names = {"sluice": sluice, "customers": rows}
    exec(snippet.replace('"tenure", "monthly_charges"', '"vector"'), names)
    assert_right(names["scored"], "churn")


def test_check_prints_its_report(rows, url, capsys):
    Scorer(url).check(rows, "vector")
    assert "protocol: raw" in capsys.readouterr().out


def test_bad_rows_can_be_kept(rows, url):
    spoiled = rows.withColumn("vector", F.when(F.col("id") != "sample-7", F.col("vector")))
    scored = Scorer(url).option("onError", "keep").score(spoiled, "vector")
    assert [tuple(row) for row in scored.where("score is null").select("id", "score_error.kind").collect()] == [
        ("sample-7", "invalid")
    ]


def test_estimate_counts(rows, url):
    found = Scorer(url, batchSize=100, price={"request": 0.25}).estimate(rows, F.col("vector"))
    tokens = dict.fromkeys(["inputTokens", "outputTokens", "tokens", "cachedInputTokens", "reasoningTokens"], 0)
    assert found == {"rows": 569, "requests": 6, "cost": 1.5} | tokens


def test_a_failed_action_raises_a_short_python_error(spark, rows, url, tmp_path):
    scorer = Scorer(url + "-not")
    scorer.register("missing")
    actions = [
        lambda: scorer.score(rows, "vector").collect(),
        lambda: scorer.check(rows, "vector"),
        lambda: spark.sql("SELECT missing(1)").show(),
        lambda: rows.select(scorer("vector")).write.parquet(str(tmp_path / "scored")),
    ]
    # Connect 3.5 cuts a failed write's message before it comes to the cause.
    for action in actions[: -1 if "CONNECT_URL" in os.environ and spark.version < "4" else None]:
        with pytest.raises(SluiceError, match="answered 404") as caught:
            action()
        assert (caught.value.kind, caught.value.status) == ("status", 404)
        assert "\tat " not in "".join(traceback.format_exception(caught.value))


def test_mistakes_are_named_at_once(rows, url):
    with pytest.raises(ValueError, match=r"^Unknown option 'batch_size'. Did you mean 'batchSize'\?$"):
        Scorer(url, batch_size=5)
    brought = {"api_key": "bearerToken", "temperature": "params", "timeout": "requestTimeout", "colour": "lists them"}
    for name, cure in brought.items():
        for options in ({name: 1}, {"fallback": {name: 1}}):
            with pytest.raises(ValueError, match=cure):
                Scorer(url, **options)
    with pytest.raises(ValueError, match=r"Set bearerToken.* Do that within 'fallback'\.$"):
        Scorer(url, fallback={"api_key": 1})
    with pytest.raises(ValueError, match="cache must be left out, or a folder"):
        Scorer(url, cache=False).score(rows, "vector")
    with pytest.raises(ValueError, match="id"):
        Scorer(url).score(rows, ["id"])
    with pytest.raises(TypeError, match="features must be a string"):
        Scorer(url).score(rows, [1])
    with pytest.raises(ValueError, match="already has a column 'id'"):
        Scorer(url).score(rows, "vector", outputCol="ID")
    with pytest.raises(TypeError, match="Spark DataFrame"):
        Scorer(url).score([1], "vector")


def test_each_added_column_needs_a_name_of_its_own(spark, rows, url):
    scorer, table = Scorer(url, onError="keep"), rows.withColumn("P_error", F.lit(1))
    with pytest.raises(ValueError, match=r"^The output column needs a name\.$"):
        scorer.score(table, "vector", " ")
    with pytest.raises(ValueError, match=r"^The input already has a column 'P_error'\. Choose .* drop that one\.$"):
        scorer.score(table, "vector", "p")
    spark.conf.set("spark.sql.caseSensitive", "true")
    try:
        assert scorer.score(table, "vector", "p").columns[-3:] == ["P_error", "p", "p_error"]
    finally:
        spark.conf.unset("spark.sql.caseSensitive")


def test_the_route_is_chosen_in_a_classic_session_alone(rows, url, capsys):
    scored = Scorer(url, route="mapPartitions").score(rows, "vector")
    scored.explain()
    assert ("SluiceScore" in capsys.readouterr().out) == ("CONNECT_URL" in os.environ)
    assert_right(scored)


@pytest.mark.parametrize(
    ("key", "value", "text"),
    [
        ("requestTimeout", timedelta(seconds=1.5), "1500ms"),
        ("retryDeadline", timedelta(days=365), "31536000000ms"),
        ("retryDeadline", timedelta(microseconds=2500), "2.500ms"),
        ("outputType", T.ArrayType(T.FloatType()), "array<float>"),
        ("required", {"b", "a"}, "a,b"),
        ("required", np.array(["b", "a"]), "b,a"),
        ("params", {"cut": np.float32(0.5), "classes": np.arange(2)}, '{"cut": 0.5, "classes": [0, 1]}'),
    ],
)
def test_an_option_takes_pythons_own_values(url, key, value, text):
    assert Scorer(url).option(key, value) == Scorer(url).option(key, text)


def test_a_spark_type_is_the_scores_type(rows, url):
    wanted = T.StructType().add("class label", T.StringType()).add("p`s", T.ArrayType(T.DoubleType()))
    scorer = Scorer(url, protocol="json", outputType=wanted, requestTimeout=timedelta(minutes=1))
    assert scorer.score(rows, "vector").schema["score"].dataType == wanted


def test_a_list_for_reply_path_is_its_steps():
    assert as_text("fallback.replyPath", ["results", 0, "score"]) == {"fallback.replyPath": "results.0.score"}
    assert as_text("nullOn", [404, 410]) == {"nullOn": "404,410"}


def test_repr_shows_no_secret():
    urls = ["http://me:marker@models/score", "http://models:80/marker/score?key=marker", "http://b?marker", "marker"]
    scorer = Scorer(urls, bearerToken="marker", params={"api_key": "marker"})
    assert repr(scorer) == "Scorer(..., http://models:80/..., http://b/..., ..., bearerToken=..., params=...)"
