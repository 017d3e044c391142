package sluice.testing

import org.apache.spark.sql.DataFrame

import sluice.Scorer
import sluice.sql.syntax._

/** A model for each protocol, which answers a row with its id. It uses only the public API, so it runs on any release.
  *
  * @param features
  *   SQL expressions of `id`
  * @param answer
  *   the body of the reply to these ids
  */
final case class EveryProtocol(name: String, path: String, features: Seq[String], options: (String, String)*)(
    answer: Seq[Int] => String
) {
  def idsIn(request: Request): Seq[Int] =
    if (name == "raw") request.rows(1).map(_(0).toInt)
    else "70\\d\\d".r.findAllIn(request.target + request.text).map(_.toInt).toVector

  def reply(request: Request): Reply = idsIn(request) match {
    case Seq() => Reply.text(404, "There is no metadata.")
    case ids if name == "raw" => Reply.scores(ids.map(_.toFloat))
    case ids if name == "csv" => Reply.text(200, answer(ids), "Content-Type" -> "text/csv")
    case ids => Reply.json(answer(ids))
  }

  /** The server acts as a proxy, so that the URL is the same in each run. */
  def scorer(server: ScriptedServer, cache: String): Scorer =
    Scorer(s"http://model.invalid$path").options(options.toMap ++ Map("proxy" -> server.urlOf(""), "cache" -> cache))

  /** @param ids
    *   from 7000 to 7099
    */
  def rowsOf(ids: Seq[Int]): DataFrame = {
    val session = SharedSpark.session
    import session.implicits._
    session.sparkContext.parallelize(ids, 2).toDF("id").selectExpr(features: _*)
  }

  def scores(ids: Seq[Int], by: Scorer): Seq[Int] = {
    val rows = rowsOf(ids)
    val texts = rows.score(by, rows.columns.toSeq).selectExpr("string(score)").collect().toSeq
    texts.map(_.getString(0).stripPrefix("[").replace(" ", "").take(4).toInt)
  }
}

object EveryProtocol {
  private val (number, text) = (Seq("double(id) AS x"), Seq("concat('row ', id) AS text"))
  private def label(number: Int) = f"70 $number%02d"
  private def list(items: Seq[Any]) = items.mkString("[", ",", "]")
  private def indexed(ids: Seq[Int])(member: Int => String) =
    list(ids.zipWithIndex.map { case (id, i) => s"""{"index":$i,${member(id)}}""" })

  val all: Seq[EveryProtocol] = Seq(
    EveryProtocol("raw", "/score", Seq("array(float(id)) AS x"))(_ => ""),
    EveryProtocol("kserve-v2", "/v2/models/m/infer", number, "binary" -> "false") { ids =>
      s"""{"outputs":[{"name":"y","datatype":"FP64","shape":[${ids.size}],"data":${list(ids)}}]}"""
    },
    EveryProtocol("tensorflow", "/v1/models/m:predict", number)(ids => s"""{"predictions":${list(ids)}}"""),
    EveryProtocol("mlflow", "/invocations", number, "params" -> """{"a": 1}""") { ids =>
      s"""{"predictions":${list(ids)}}"""
    },
    EveryProtocol("openai-embeddings", "/v1/embeddings", text, "model" -> "m", "bearerToken" -> "first") { ids =>
      s"""{"data":${indexed(ids)(id => s""""embedding":[$id]""")}}"""
    },
    EveryProtocol("json", "/rows", number, "protocol" -> "json", "envelope" -> "rows")(list),
    EveryProtocol("csv", "/lines", number, "protocol" -> "csv", "csvHeader" -> "false")(_.mkString("", "\n", "\n")),
    EveryProtocol("rest", "/items/{id}?key=first", Seq("id"), "outputType" -> "int", "replyPath" -> "n") { ids =>
      s"""{"n":${ids.head}}"""
    },
    EveryProtocol("openai-chat", "/v1/chat/completions", text, "prompt" -> "Say {text}", "maxTokens" -> "50") { ids =>
      s"""{"choices":[{"message":{"content":"${ids.head}"},"finish_reason":"stop"}]}"""
    },
    EveryProtocol("openai-responses", "/v1/responses", text, "model" -> "m") { ids =>
      s"""{"status":"completed","output":[{"type":"message","content":[{"text":"${ids.head}"}]}]}"""
    },
    EveryProtocol("anthropic", "/v1/messages", text, "model" -> "m", "header.x-api-key" -> "first") { ids =>
      s"""{"content":[{"type":"text","text":"${ids.head}"}],"stop_reason":"end_turn"}"""
    },
    EveryProtocol("bedrock-converse", "/model/m/converse", text, "system" -> "Be brief.") { ids =>
      s"""{"output":{"message":{"content":[{"text":"${ids.head}"}]}},"stopReason":"end_turn"}"""
    },
    EveryProtocol("rerank", "/v2/rerank", "'tea' AS query" +: text) { ids =>
      s"""{"results":${indexed(ids)(id => s""""relevance_score":$id""")}}"""
    },
    // Each request lists the labels, which a blank keeps from being taken for its ids.
    EveryProtocol("decisions", "/v1/decisions", text, "labels" -> (0 until 100).map(label).mkString(",")) { ids =>
      s"""{"answers":[{"choice":"${label(ids.head % 100)}"}]}"""
    }
  )
}
