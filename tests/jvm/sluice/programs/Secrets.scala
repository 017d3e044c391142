package sluice.programs

import java.net.{Proxy, URI}
import java.nio.file.{Files, Paths}

import scala.io.Source
import scala.util.{Random, Try}

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.functions.lit

import sluice.Scorer
import sluice.ml.ScoreTransformer
import sluice.sql.syntax._
import sluice.testing.{Model, Reply, Request, ScriptedServer}

/** Puts a key into each place that takes one, against a server that echoes it, and prints all that Spark can show.
  *
  * Each place has a key of its own, so that hiding one cannot hide another. All start with $MARKER.
  */
object Secrets {
  def main(args: Array[String]): Unit = {
    val spark = SparkSession.builder().getOrCreate()
    import spark.implicits._
    val random = new Random(1)
    def key() = sys.env("MARKER") + random.alphanumeric.take(24).mkString
    def filed() = {
      val file = Files.write(Files.createTempFile(Paths.get("."), "", ".in"), (key() + "/+\"").getBytes)
      s"{file:$file}"
    }
    def echo(request: Request) = s"echo ${request.headers} ${request.target} ${request.text}"
    val refusing = new ScriptedServer(request => Reply.text(401, echo(request)))
    val answering =
      new ScriptedServer(request => Reply.text(200, if (request.text.contains("true")) echo(request) else "ok"))
    val rows = Model.rows(1).toSeq.toDS().coalesce(1)

    def inEachPlace(server: ScriptedServer, secret: () => String) =
      Scorer(server.urlOf(s"/v1/${secret()}/score?key=${secret()}&q=${secret()}")).options(
        Map(
          "protocol" -> "rest",
          "replyFormat" -> "text",
          "bearerToken" -> secret(),
          "header.X-Api-Key" -> secret(),
          "header.X-Login" -> s"Token ${secret()}",
          "header.X-Row-Key" -> s"{id}:${secret()}",
          "header.X-Other" -> "env:MARKER_ALONE",
          "params" -> s"""{"api_key": "${secret()}", "more": [{"pin": "${secret()}"}]}"""
        )
      )
    def fail(scorer: Scorer, features: String*) = {
      val scored = rows.toDF().score(scorer, features)
      scored.explain("extended")
      scored.explain("formatted")
      Try(scored.collect()).failed.get.printStackTrace()
    }

    for ((name, secret) <- Seq("literal" -> (() => key()), "filed" -> (() => filed()))) {
      fail(inEachPlace(refusing, secret), "id", "vector")
      val scorer = inEachPlace(answering, secret)
      println(scorer.preview(rows.toDF(), Seq("id", "vector")))
      rows.withColumn("echo", lit(true)).check(scorer, Seq("id", "echo"))
      rows.toDF().score(scorer.option("cache", "cache"), Seq("id", "vector")).collect()
      val stage = new ScoreTransformer().setScorer(scorer)
      stage.save(s"saved/$name")
      println(s"$scorer ${stage.explainParams()}")
    }

    val typed = Scorer(refusing.urlOf(s"/${key()}")).option("bearerToken", key())
    Try(rows.mapPartitions(typed.score).collect()).failed.get.printStackTrace()

    val keys = Seq("awsAccessKeyId", "awsSecretAccessKey", "awsSessionToken").map(_ -> key()).toMap
    fail(Scorer(refusing.url).options(keys ++ Map("awsService" -> "sagemaker", "awsRegion" -> "eu-west-1")), "vector")

    val tokens = new ScriptedServer(request => Reply.text(400, s"""{"error": "${request.target} ${request.text}"}"""))
    val login = Map("oauthClientId" -> "job", "oauthClientSecret" -> key(), "oauthParam.client_assertion" -> key())
    val tokenUrl = tokens.urlOf(s"/token?key=${key()}&k=${filed()}")
    fail(Scorer(refusing.url).options(login).option("oauthTokenUrl", tokenUrl), "vector")

    val api = s"${spark.sparkContext.uiWebUrl.get}/api/v1/applications/${spark.sparkContext.applicationId}"
    Seq("environment", "jobs", "stages?details=true", "sql").foreach { page =>
      val stream = new URI(s"$api/$page").toURL.openConnection(Proxy.NO_PROXY).getInputStream
      println(s"UI $page: ${Source.fromInputStream(stream, "UTF-8").mkString}")
    }
    spark.stop()
  }
}
