package sluice.benchmarks

import sluice.Scorer

/** One run, as benchmarks/processes.py asks for it.
  *
  * @param options
  *   Sluice's options; a rival takes batchSize, concurrency and caFile from them
  */
final case class Job(
    client: String,
    route: String,
    urls: Seq[String],
    rows: Long,
    tableRows: Long,
    options: Map[String, String]
) {
  def isSluice: Boolean = client == "sluice"
  def isFloor: Boolean = client == "floor"
  def batchSize: Int = options("batchSize").toInt
  def concurrency: Option[Int] = options.get("concurrency").map(_.toInt)
  def scorer: Scorer = Scorer(urls.head, urls.tail: _*).options(options)
}

object Job {

  /** Fields between tabs: the client, the route, URLs between commas, the rows, the table's rows, and `key=value` for each option. */
  def parse(line: String): Job = {
    val fields = line.split('\t')
    val options = fields.drop(5).map(_.split("=", 2)).map(pair => pair(0) -> pair(1)).toMap
    Job(fields(0), fields(1), fields(2).split(',').toSeq, fields(3).toLong, fields(4).toLong, options)
  }
}
