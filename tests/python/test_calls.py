import json
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from sluice import Scorer, SluiceError

TEXT = {"protocol": "rest", "replyFormat": "text", "outputType": "string"}
# PySpark 3.5 hangs if the garbage collector closes a session on one of its client's threads, so none is dropped.
SESSIONS = []


@pytest.fixture(scope="session", autouse=True)
def close_sessions():
    """A Connect client that is still open as Python exits may wait for ever on threads that have gone."""
    yield
    if "CONNECT_URL" in os.environ:
        for session in SESSIONS:
            session.client.close()


def first_column(df):
    return [row[0] for row in df.collect()]


def another_session(spark):
    url = os.environ.get("CONNECT_URL")
    SESSIONS.append(SparkSession.builder.remote(url).create() if url else spark.newSession())
    return SESSIONS[-1]


def in_a_new_thread(action):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action).result()


def test_a_column_is_made_on_one_thread_and_run_on_another(spark, echo):
    column = in_a_new_thread(lambda: Scorer(echo.url, **TEXT)("id", (F.col("id") * 2).alias("Twice"), same="id"))
    query = spark.range(10).select(F.when(F.col("id") == 3, column))
    assert in_a_new_thread(lambda: first_column(query)) == [None] * 3 + ['{"id":3,"Twice":6,"same":3}'] + [None] * 6
    assert len(echo.seen) == 1


def test_score_takes_columns_and_pays_for_what_is_used(spark, echo):
    joined = spark.range(100).withColumn("n", F.col("id") + 1).join(spark.range(3), "id")
    scored = Scorer(echo.url, **TEXT, onError="keep").score(joined, ["N", (F.col("id") / 2).alias("half")], "p")
    assert scored.columns == ["id", "n", "p", "p_error"]
    assert scored.count() == 3
    assert first_column(scored.where("p like '%.5}'").select("p")) == ['{"n":2,"half":0.5}']
    assert len(echo.seen) == 3


def test_a_session_has_its_own_functions_and_credentials(spark, echo, capsys):
    other = another_session(spark)
    Scorer(echo.url, **TEXT, bearerToken="first-marker").register("model", spark)
    with pytest.raises(AnalysisException, match="model"):
        other.sql("SELECT model(id) FROM range(1)").collect()
    Scorer(echo.url, **TEXT, bearerToken="second-marker").register("model", other)
    for session in (spark, other):
        assert first_column(session.sql("SELECT model(key => id) FROM range(1)")) == ['{"key":0}']
    assert echo.seen == ["Bearer first-marker", "Bearer second-marker"]

    spark.sql("DESCRIBE FUNCTION model").show(truncate=False)
    spark.range(1).select(Scorer(echo.url, **TEXT, bearerToken="marker")("id")).explain("extended")
    shown = capsys.readouterr().out
    assert shown.count(echo.url) > 1
    assert "marker" not in shown


def test_a_secret_within_a_text_is_read_on_the_executor(spark, echo, tmp_path):
    (tmp_path / "clé").write_text('a "marker"\n')
    secret = f"{{file:{tmp_path}/clé}}"
    scorer = Scorer(echo.url, **TEXT, header={"Authorization": f"Token {secret}"}, params={"api_key": secret})
    (body,) = first_column(spark.range(1).select(scorer("id")))
    assert (json.loads(body), echo.seen) == ({"api_key": 'a "marker"', "id": 0}, ['Token a "marker"'])


def test_a_column_and_a_job_limit_serve_any_session(spark, echo):
    scorer = Scorer(echo.url, **TEXT, jobConcurrency=2)
    column, other = scorer("id"), another_session(spark)
    assert first_column(other.range(1).select(column)) == ['{"id":0}']
    if "CONNECT_URL" in os.environ:
        other.stop()
    for each in (column, scorer.option("budgetRequests", 10)("id")):
        assert first_column(spark.range(1).select(each)) == ['{"id":0}']


def test_a_column_with_a_budget_serves_any_session(spark, echo):
    column = Scorer(echo.url, **TEXT, jobConcurrency=2, budgetRequests=10)("id")
    for session in (another_session(spark), spark):
        assert first_column(session.range(1).select(column)) == ['{"id":0}']
        if session is not spark and "CONNECT_URL" in os.environ:
            session.stop()


def test_the_table_function_and_plain_sql(spark, echo):
    Scorer(echo.url).register("adds_the_jar", spark)
    options = ", ".join(f"{key} '{value}'" for key, value in {**TEXT, "url": echo.url, "function": "plain"}.items())
    spark.sql(f"CREATE TEMPORARY VIEW plain_model USING sluice OPTIONS ({options})")
    assert first_column(spark.sql("SELECT score FROM plain(TABLE(SELECT 1 AS a), b => 'a + 1')")) == ['{"b":2}']


@pytest.mark.connect
def test_a_function_outlives_another_jar(spark, echo, tmp_path):
    scorer = Scorer(echo.url, **TEXT)
    scorer.register("earlier", spark)
    with zipfile.ZipFile(tmp_path / "other.jar", "w") as jar:
        jar.writestr("other.txt", "other")
    spark.addArtifact(str(tmp_path / "other.jar"))
    query = spark.range(1).select(scorer(inner=F.call_function("earlier", F.col("id"))))
    assert first_column(query) == [r'{"inner":"{\"id\":0}"}']


def test_a_failure_that_would_repeat_is_paid_for_once(spark, echo):
    rows = spark.range(0, 30, 1, 1).select(
        F.when(F.col("id") < 29, F.col("id").cast("string")).otherwise("x").alias("k")
    )
    scored = rows.select(Scorer(echo.url, protocol="rest", replyPath="k", outputType="int")("k"))
    for _ in range(2):
        echo.seen.clear()
        with pytest.raises(SluiceError, match="row 30 of partition 0") as caught:
            scored.collect()
        assert caught.value.kind == "reply"
        assert 0 < len(echo.seen) <= 30


def test_a_cache_pays_once_and_names_its_own_failure(spark, echo, tmp_path):
    rows = spark.range(0, 20, 1, 2).select((F.col("id") % 3).alias("k"))
    scorer = Scorer(echo.url, **TEXT, cache=tmp_path / "answers")
    for query in (rows.select(scorer("k")), scorer.score(rows, "k").drop("k")):
        assert first_column(query) == [f'{{"k":{n % 3}}}' for n in range(20)]
    assert len(echo.seen) == 3
    with pytest.raises(SluiceError, match="is not a cache") as caught:
        rows.select(scorer.option("cache", tmp_path)("k")).collect()
    assert caught.value.kind == "cache"


def test_a_cached_dataframe_keeps_its_errors_for_itself(spark, echo, tmp_path):
    rows = spark.range(0, 4, 1, 2).select(F.when(F.col("id") < 3, F.col("id").cast("string")).otherwise("x").alias("k"))
    scorer = Scorer(echo.url, protocol="rest", body="raw", outputType="int", onError="keep", cache=tmp_path)
    scored = scorer.score(rows, "k")
    assert first_column(scored.where("score_error IS NULL").select("score")) == [0, 1, 2]
    assert first_column(scored.where("score_error IS NOT NULL")) == ["x"]
    assert len(echo.seen) == 4
    scorer.score(rows, "k").collect()
    assert len(echo.seen) == 5


def test_a_cache_takes_its_options_and_forgets(spark, echo, tmp_path):
    rows = spark.range(0, 6, 1, 2).select((F.col("id") % 3).alias("k"), (F.col("id") % 2).alias("n"))
    options = {"cacheScope": "acme", "cacheBy": ["n"], "cacheMaxAge": timedelta(days=1), "bearerToken": "env:HOME"}
    scorer, answers = Scorer(echo.url, **TEXT, cache=tmp_path, **options), [f'{{"k":{n % 3}}}' for n in range(6)]
    assert scorer.estimate(rows, ["k", "n"])["requests"] == 6
    assert first_column(rows.select(scorer("k", "n"))) == answers
    assert scorer.forget(rows.where("k = 0"), ["k", "n"]) == 2
    only = scorer.option("cacheMode", "only").score(rows, ["k", "n"]).select("score")
    assert first_column(only) == [None, *answers[1:3]] * 2
    assert len(echo.seen) == 6


def test_a_fallback_is_a_dict_or_a_scorer(spark, echo):
    second = Scorer(echo.url, bearerToken="second", params={"a": [1]})
    text = {"protocol": "rest", "replyFormat": "text", "outputType": "string", "details": True, "startupTimeout": "1s"}
    first = Scorer("http://127.0.0.1:1/down", **text, bearerToken="first", fallback=second)
    assert first == first.option("fallback", {"url": echo.url, "bearerToken": "second", "params": {"a": [1]}})
    assert "second" not in repr(first)
    for key in ("fallback", "deployment.b"):
        plain = Scorer(echo.url)
        assert plain.option(key, {"bearerToken": "a"}).option(key, {"url": "u"}) == plain.option(f"{key}.url", "u")
    (row,) = first.score(spark.range(1), "id").collect()
    assert (json.loads(row.score), row.score_details.deployment) == ({"id": 0, "a": [1]}, "fallback")
    assert echo.seen == ["Bearer second"]
