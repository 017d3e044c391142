package sluice.internal.job

import sluice.internal.host.{Metric, TunedSetting}
import sluice.internal.text.Figures.{money, number, rate, tenths}

/** The job's last words.
  *
  * @param taskNanos
  *   the time of all tasks together
  */
private[job] final case class Summary(
    total: Metric => Long,
    mean: TunedSetting => Double,
    elapsedNanos: Long,
    taskNanos: Long
) {
  import Summary._

  def lines(arguments: Arguments): Seq[String] = {
    val (rows, failed, requests) = (total(Metric.Rows), total(Metric.FailedRows), total(Metric.Requests))
    val seconds = elapsedNanos / 1e9
    val failures = number(failed) + (if (failed > 0) s" (see the column ${arguments.outputCol}_error)" else "")
    val counts = Seq(
      s"output: ${arguments.output.mkString}",
      s"rows: ${number(rows)}",
      s"failed rows: $failures",
      s"rate: ${rate(rows / seconds)} rows/s over ${tenths(seconds)} s"
    ) ++ Some(total(Metric.CachedRows)).filter(_ > 0).map(cached => s"cached rows: ${number(cached)}")
    if (requests == 0) counts
    else {
      val latency = tenths(total(Metric.RequestTime) / 1e6 / requests)
      val (input, output) = (total(Metric.InputTokens), total(Metric.OutputTokens))
      def part(metric: Metric, name: String) = if (total(metric) == 0) "" else s" (${number(total(metric))} $name)"
      val tokens = Some(
        s"tokens: ${number(input)} in${part(Metric.CachedInputTokens, "cached")}, " +
          s"${number(output)} out${part(Metric.ReasoningTokens, "reasoning")}"
      ).filter(_ => input + output > 0)
      val cost = Some(total(Metric.Cost)).filter(_ > 0).map(all => s"cost: ${money(Metric.money(all))}")
      if (total(Metric.BatchedRequests) > 0)
        counts ++ tokens ++ cost :+ s"requests: ${number(requests)}, through the provider's batch API"
      else
        counts ++ tokens ++ cost ++ Seq(
          s"requests: ${number(requests)} (${number(total(Metric.Retries))} retries), $latency ms each",
          s"batch size: up to ${number(math.round(mean(TunedSetting.BatchSize)))} rows on average",
          s"concurrency: ${tenths(mean(TunedSetting.Concurrency))} for each executor on average",
          bottleneck
        )
    }
  }

  def bottleneck: String = {
    val measured = Seq(
      (
        "waiting for the model server",
        total(Metric.WaitTime),
        "Add model servers, or raise any limit that you have set."
      ),
      ("reading the input", total(Metric.ReadTime), MoreCores),
      ("encoding and decoding", total(Metric.EncodeTime) + total(Metric.DecodeTime), MoreCores)
    )
    val whole = math.max(taskNanos, measured.map(_._2).sum)
    val rest = ("writing the output and Spark's own work", whole - measured.map(_._2).sum, MoreCores)
    val (name, nanos, cure) = (measured :+ rest).maxBy(_._2)
    s"bottleneck: $name (${100 * nanos / math.max(whole, 1L)}% of the tasks' time). $cure"
  }
}

private[job] object Summary {
  private val MoreCores = "More model servers would not help; more executors or input files would."
}
