package sluice.benchmarks

import scala.reflect.ClassTag

import sluice.{Features, Score}

object Client {
  def main(args: Array[String]): Unit = Runs.measure { job =>
    job.route match {
      case "iterator" =>
        val rows = Rows.iterator(job.rows)
        () => {
          Rows.check(scoreFunction(job)(rows), job.rows, countOnly = job.isFloor)
          job.rows
        }
      case "tasks" => Tasks.prepare(job)
      case "echo" => Tables.prepareEcho(job)
      case "hits" | "join" | "filled" | "skewed" => Cached.prepare(job)
      case "stream" => Cached.prepareStream(job)
      case "large" => Cached.prepareLarge(job)
      case "range" => Tables.prepareRange(job)
      case _ => Tables.prepare(job)
    }
  }

  def scoreFunction(job: Job): Iterator[Features] => Iterator[Score] =
    if (job.isSluice) job.scorer.score
    else if (job.isFloor) Floor.objects(job.batchSize)
    else if (job.options.contains("protocol")) jsonRival(job, Wire.JsonScores)
    else if (job.client == "netty") netty(job).score
    else rival(job, Wire.Raw)

  def netty(job: Job): NettyClient =
    NettyClient(job.urls.head, job.batchSize, job.concurrency.get, job.options.get("caFile"))

  def jsonRival[In: ClassTag, Out: ClassTag](job: Job, wire: Wire.Json[In, Out]): Iterator[In] => Iterator[Out] =
    if (job.client == "netty") netty(job).json(wire) else rival(job, wire)

  private def rival[In, Out](job: Job, wire: Wire[In, Out]): Iterator[In] => Iterator[Out] =
    if (job.client == "jdk") JdkClient(job.urls.head, job.batchSize, job.concurrency.get).score(wire)
    else AkkaClient(job.urls.head, job.batchSize, job.concurrency, job.options.get("caFile")).score(wire)
}
