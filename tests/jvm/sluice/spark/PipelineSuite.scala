package sluice.spark

import java.nio.file.Paths

import org.apache.spark.ml.{Pipeline, PipelineModel, PipelineStage}
import org.apache.spark.ml.feature.{Binarizer, VectorAssembler}
import org.apache.spark.ml.param.ParamMap
import org.apache.spark.sql.Row

import sluice.Scorer
import sluice.ml.ScoreTransformer
import sluice.testing.Reply

class PipelineSuite extends FrameSuite {
  private def numbers = frame("a double, b int", Row(1.0, 0), Row(0.0, 0), Row(2.0, 3))

  test("a pipeline with the stage is fitted, saved, loaded and applied") {
    val scorer = new CountingModel(2).scorer.option("batchSize", 2L)
    val stages = Array[PipelineStage](
      new VectorAssembler().setInputCols(Array("a", "b")).setOutputCol("features"),
      new ScoreTransformer().setScorer(scorer),
      new Binarizer().setInputCol("score").setOutputCol("decision").setThreshold(4)
    )
    val path = newDirectory().resolve("model").toString
    new Pipeline().setStages(stages).fit(numbers).save(path)
    val loaded = PipelineModel.load(path)
    assertEquals(loaded.stages(1).asInstanceOf[ScoreTransformer].getScorer.toString, scorer.toString)
    assertEquals(
      loaded.transform(numbers).select("score", "decision").collect().toSeq,
      Seq(Row(1.0, 0.0), Row(0.0, 0.0), Row(8.0, 1.0))
    )
  }

  // Never save this pipeline again: it stands for those that users have stored.
  test("a pipeline saved in format 1 loads and scores") {
    val path = Paths.get(sys.props.getOrElse("sluice.checkout", "."), "tests/jvm/saved/pipeline-format-1")
    val stage = PipelineModel.load(path.toString).stages.head.asInstanceOf[ScoreTransformer]
    assertEquals(stage.getScorer.urls, Vector("http://models-a:8099/score?v=2", "http://models-b:8099/score?v=2"))
    assertEquals(stage.getScorer.chosen, Map("onError" -> "keep", "outputType" -> "float", "sendAs.a" -> "ä"))
    val here = stage.copy(ParamMap(stage.scorer -> new CountingModel(2).scorer.options(stage.getScorer.chosen)))
    assertEquals(here.transform(numbers).collect().last, Row(2.0, 3, 8f, null))
    assertEquals(here.transformSchema(numbers.schema).fieldNames.toSeq, Seq("a", "b", "churn", "churn_error"))
  }

  test("format 1 opens whole, also with a key in its URL and its params") {
    val urls = """["http://models/score?key=hush", "http://models/score?key=env:KEY"]"""
    val saved = s"""{"version": 1, "urls": $urls, "options": {"params": "{\\"api_key\\": \\"hush\\"}"}}"""
    val scorer = new ScoreTransformer().scorer.jsonDecode(saved)
    assertEquals(scorer.urls.map(_.dropWhile(_ != '=')), Vector("=hush", "=env:KEY"))
    assertEquals(scorer.chosen, Map("params" -> """{"api_key": "hush"}"""))
  }

  test("format 1 opens with a value that is now refused, and scores once that is replaced") {
    val model = new CountingModel(2).scorer
    val stage = new ScoreTransformer().setInputCols(Array("a", "b"))
    val saved =
      s"""{"version": 1, "urls": ["${model.urls.head}"], "options": {"cache": "false", "header.X-Team": "a"}}"""
    val scorer = stage.scorer.jsonDecode(saved)
    assertEquals(scorer.chosen, Map("cache" -> "false", "header.x-team" -> "a"))
    assertRefused("cache", "left out")(stage.setScorer(scorer).transform(numbers))
    stage.setScorer(scorer.option("cache", newDirectory().toString))
    assertEquals(stage.transform(numbers).select("score").collect().toSeq, Seq(Row(1.0), Row(0.0), Row(8.0)))
  }

  // Never save this pipeline again either.
  test("a pipeline saved in format 2 has its references, and says what it lacks") {
    val path = Paths.get(sys.props.getOrElse("sluice.checkout", "."), "tests/jvm/saved/pipeline-format-2")
    val stage = PipelineModel.load(path.toString).stages.head.asInstanceOf[ScoreTransformer]
    assertEquals(stage.getScorer.urls, Vector("http://models:8099/score?key={env:KEY}"))
    assertEquals(stage.getScorer.chosen("header.x-login"), "Token {file:/run/key}")
    assertRefused("bearerToken", "left out", "setScorer")(stage.transform(numbers))
  }

  test("a stage that was saved without its secret sends nothing, until it is given one") {
    val server = serve(request => Reply.json(s"[${request.headers.get("authorization").fold(0)(_.length)}]"))
    def reloaded(query: String, options: (String, String)*) = {
      val scorer = Scorer(server.url + query).option("protocol", "json").option("batchSize", 1L).options(options.toMap)
      val path = newDirectory().resolve("stage").toString
      new ScoreTransformer().setScorer(scorer).setInputCols(Array("a")).save(path)
      ScoreTransformer.load(path)
    }
    val withoutToken = reloaded("", "bearerToken" -> "hush")
    Seq(
      "The URL" -> reloaded("?key=hush"),
      "params" -> reloaded("", "params" -> """{"api_key": "hush"}"""),
      "header.x-api-key" -> reloaded("", "header.X-Api-Key" -> "hush"),
      "bearerToken" -> withoutToken
    ).foreach { case (place, stage) => assertRefused(place, "left out", "{env:NAME}")(stage.transform(numbers)) }
    assertEquals(server.requests, 0)
    withConf("spark.sluice.bearerToken" -> "env:JAVA_HOME") {
      assertEquals(
        withoutToken.transform(numbers).head().getDouble(2),
        s"Bearer ${sys.env("JAVA_HOME")}".length.toDouble
      )
    }
  }

  test("a later format is refused with the cure") {
    assertRefused("format 3", "Upgrade")(new ScoreTransformer().scorer.jsonDecode("""{"version": 3}"""))
  }

  test("mistakes are found from the schema alone") {
    assertRefused("setScorer")(new ScoreTransformer().transformSchema(numbers.schema))
    val stage = new ScoreTransformer().setScorer(Scorer(serve().url)).setInputCols(Array("name"))
    assertRefused("'name' is string")(stage.transformSchema(table(1).schema))
  }

  test("the parameters show no URL's query") {
    val stage = new ScoreTransformer().setScorer(Scorer("http://models/score?key=hush"))
    for (text <- Seq(stage.explainParams(), stage.extractParamMap().toString))
      assert(text.contains("http://models/score") && !text.contains("hush"), text)
  }
}
