import shutil

import pytest
from pyspark.ml import Pipeline, PipelineModel
from test_package import CHECKOUT, assert_right

from sluice import Scorer, SluiceError
from sluice.ml import ScoreTransformer


@pytest.mark.classic
def test_a_pipeline_that_scala_saved_loads(spark):
    (stage,) = PipelineModel.load(str(CHECKOUT / "tests/jvm/saved/pipeline-format-1")).stages
    urls = [f"http://models-{name}:8099/score?v=2" for name in "ab"]
    assert stage.getScorer() == Scorer(urls, onError="keep", outputType="float", sendAs={"a": "ä"})
    assert (stage.getInputCols(), stage.getOutputCol()) == (["a", "b"], "churn")


@pytest.mark.classic
def test_a_pipeline_opens_with_a_value_that_is_now_refused(spark, tmp_path):
    old = shutil.copytree(CHECKOUT / "tests/jvm/saved/pipeline-format-1", tmp_path / "old")
    (metadata,) = old.glob("stages/*/metadata/part-00000")
    metadata.write_text(metadata.read_text().replace('"onError":"keep"', '"cache":"false"'))
    PipelineModel.load(str(old)).copy().save(str(tmp_path / "again"))
    (stage,) = PipelineModel.load(str(tmp_path / "again")).stages
    with pytest.raises(ValueError, match=r"cache.*left out"):
        stage.transform(spark.sql("SELECT 1 a, 2 b"))


@pytest.mark.classic
def test_a_pipeline_is_saved_for_python_and_for_scala(spark, rows, url, tmp_path):
    stage = ScoreTransformer(scorer=Scorer(url, batchSize=50), inputCols=["vector"], outputCol="p")
    Pipeline(stages=[stage]).fit(rows).save(str(tmp_path / "pipeline"))
    loaded = PipelineModel.load(str(tmp_path / "pipeline"))
    assert loaded.stages[0].getScorer() == stage.getScorer()
    assert_right(loaded.transform(rows), "p")
    in_scala = spark._jvm.org.apache.spark.ml.PipelineModel.load(str(tmp_path / "pipeline"))
    assert in_scala.transform(rows._jdf).where("abs(p - expected) < 1e-5").count() == 569

    stage.copy({stage.outputCol: "q"}).save(str(tmp_path / "stage"))
    assert ScoreTransformer.load(str(tmp_path / "stage")).getOutputCol() == "q"


@pytest.mark.connect
def test_the_stage_transforms_and_says_why_it_is_not_saved(rows, url, tmp_path):
    stage = ScoreTransformer(scorer=Scorer(url), inputCols=["vector"])
    assert_right(Pipeline(stages=[stage]).fit(rows).transform(rows))
    for action in (stage.save, ScoreTransformer.load):
        with pytest.raises(SluiceError, match="Use a classic session"):
            action(str(tmp_path / "stage"))


@pytest.mark.classic
def test_a_saved_stage_keeps_its_fallback_but_not_that_one_s_secret(rows, url, tmp_path):
    scorer = Scorer("http://127.0.0.1:1/down", startupTimeout="1s", fallback={"url": url})
    ScoreTransformer(scorer=scorer, inputCols=["vector"]).save(str(tmp_path / "stage"))
    assert_right(ScoreTransformer.load(str(tmp_path / "stage")).transform(rows))
    secret = scorer.option("fallback", {"url": f"{url}?key=a-marker", "bearerToken": "a-marker"})
    ScoreTransformer(scorer=secret, inputCols=["vector"]).save(str(tmp_path / "secret"))
    assert [file for file in tmp_path.rglob("*") if file.is_file() and b"a-marker" in file.read_bytes()] == []
