package sluice.spark

import java.util.concurrent.ConcurrentLinkedQueue

import org.apache.spark.sql.DataFrame

import sluice.Scorer
import sluice.testing.{Reply, Request, ScriptedServer}

/** A suite whose scorers have several language models, which label a row by whether its number is even. */
abstract class RoutingSuite extends FrameSuite {
  protected val text: Seq[String] = Seq("text")

  /** An answer takes 100 tokens in and 10 out. */
  protected final class Labeller(confidence: Int => Double = _ => 0.99) {
    private val Number = """row (\d+)""".r
    private val seen, served = new ConcurrentLinkedQueue[Int]
    private val logins = new ConcurrentLinkedQueue[(Option[String], String)]

    /** A reply in place of a row's answer. */
    @volatile var fault: Int => Option[Reply] = (_: Int) => None

    val server: ScriptedServer = serve(answer)
    val url: String = server.urlOf("/v1/chat/completions")

    /** Since the last `forget`, in order of size. */
    def asked: Vector[Int] = seen.toArray.map(_.asInstanceOf[Int]).toVector.sorted
    def answered: Vector[Int] = served.toArray.map(_.asInstanceOf[Int]).toVector.sorted
    def answers: Int = served.size
    def keysAndModels: Set[Any] = logins.toArray.toSet
    def forget(): Unit = Seq(seen, served).foreach(_.clear())

    private def answer(request: Request): Reply = {
      val row = Number.findFirstMatchIn(request.text).get.group(1).toInt
      seen.add(row)
      logins.add(request.headers.get("authorization") -> request.text.replaceAll("""(?s).*"model":"(\w+)".*""", "$1"))
      fault(row).getOrElse {
        served.add(row)
        def token(word: String, chance: Double) = s""""token":"$word","logprob":${math.log(chance)}"""
        def place(words: (String, Double)*) =
          s"""{${token(words.head._1, words.head._2)},"top_logprobs":[${words
              .map(w => s"{${token(w._1, w._2)}}")
              .mkString(",")}]}"""
        val (start, end) = ("{\\\"answer\\\":\\\"", "\\\"}")
        val tokens = Seq(
          place(start -> 1),
          place(label(row) -> confidence(row), label(row + 1) -> (1 - confidence(row))),
          place(end -> 1)
        )
        Reply.json(
          s"""{"choices":[{"message":{"content":"$start${label(row)}$end"},"finish_reason":"stop",
            |"logprobs":{"content":[${tokens.mkString(",")}]}}],
            |"usage":{"prompt_tokens":100,"completion_tokens":10}}""".stripMargin
        )
      }
    }
  }

  protected def label(row: Int): String = if (row % 2 == 0) "even" else "odd"

  /** It takes an outage of 0.4 s for one. */
  protected def labelling(first: Labeller, more: (String, Any)*): Scorer =
    Scorer(first.url).options(
      Map("model" -> "small", "labels" -> "even,odd", "startupTimeout" -> "2s") ++ more.map(o => o._1 -> o._2.toString)
    )

  /** Row `id` has the number `id % distinct`. */
  protected def texts(rows: Int, partitions: Int = 2, distinct: Int = Int.MaxValue): DataFrame =
    spark.range(0, rows.toLong, 1, partitions).selectExpr("int(id) AS id", s"concat('row ', id % $distinct) AS text")

  /** Checks that all rows have come with their labels, in order, and gives each one's deployment. */
  protected def deploymentsOf(scored: DataFrame, rows: Int)(implicit at: munit.Location): Vector[String] = {
    val found = scored.select("id", "score", "score_details.deployment").collect().toVector
    assertEquals(
      found.map(row => row.getInt(0) -> row.getString(1)),
      (0 until rows).toVector.map(id => id -> label(id))
    )
    found.map(_.getString(2))
  }
}
