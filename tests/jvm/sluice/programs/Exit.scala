package sluice.programs

import scala.util.Try

import org.apache.spark.SparkContext

import sluice.Scorer
import sluice.testing._

/** Ends a JVM without Spark in the way that the argument names, while the engine is at work. */
object Exit {
  def main(args: Array[String]): Unit = {
    val (stalled, working) = (new ScriptedServer(_ => Reply.stall), new ScriptedServer)
    for (server <- Seq(stalled, working, working)) {
      val scores = Scorer(server.url).option("batchSize", 100).score(new CountedRows)
      val thread = new Thread(() => println(s"reader: ${Try(scores.foreach(identity))}"))
      thread.setDaemon(args(0) == "return")
      thread.start()
    }
    while (stalled.inFlight == 0 || working.requests < 50) Thread.sleep(5)
    args(0) match {
      case "return" => ()
      case "exit" => sys.exit(3)
      case "halt" => Runtime.getRuntime.halt(4)
    }
  }
}

/** Returns from `main` without stopping Spark, while one task waits for a stalled server and another one scores. */
object ReturnWithoutStop {
  def main(args: Array[String]): Unit = {
    val spark = new SparkContext()
    val (stalled, working) = (new ScriptedServer(_ => Reply.stall), new ScriptedServer)
    val jobs = Seq(stalled, working).map { server =>
      spark.parallelize(Seq(0), 1).flatMap(_ => new CountedRows).mapPartitions(Scorer(server.url).score).countAsync()
    }
    while (stalled.inFlight == 0 || working.requests < 50) {
      jobs.flatMap(_.value).foreach(_.get)
      Thread.sleep(5)
    }
    println("main returns")
  }
}
