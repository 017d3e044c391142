package sluice.internal.host

private[sluice] final case class Metric(index: Int, label: String, unit: String) {
  def labelWithUnit: String = unit match {
    case Metric.Nanos => s"$label (ns)"
    case Metric.Billionths => s"$label (billionths)"
    case _ => label
  }
}

private[sluice] object Metric {
  val Count = "count"
  val Bytes = "bytes"
  val Nanos = "nanos"
  val Billionths = "billionths"

  val Rows: Metric = Metric(0, "rows", Count)
  val FailedRows: Metric = Metric(1, "failed rows", Count)
  val Requests: Metric = Metric(2, "requests", Count)
  val Retries: Metric = Metric(3, "retries", Count)
  val BytesSent: Metric = Metric(4, "bytes sent", Bytes)
  val BytesReceived: Metric = Metric(5, "bytes received", Bytes)
  val RequestTime: Metric = Metric(6, "time of all requests", Nanos)
  val ReadTime: Metric = Metric(7, "time reading input", Nanos)
  val EncodeTime: Metric = Metric(8, "time encoding", Nanos)
  val DecodeTime: Metric = Metric(9, "time decoding", Nanos)
  val WaitTime: Metric = Metric(10, "time waiting for the server", Nanos)
  val InputTokens: Metric = Metric(11, "input tokens", Count)
  val OutputTokens: Metric = Metric(12, "output tokens", Count)
  val CachedRows: Metric = Metric(13, "cached rows", Count)

  val StreamTime: Metric = Metric(14, "time in all", Nanos)

  val CachedInputTokens: Metric = Metric(15, "cached input tokens", Count)
  val ReasoningTokens: Metric = Metric(16, "reasoning tokens", Count)
  val Cost: Metric = Metric(17, "cost", Billionths)

  val BatchedRequests: Metric = Metric(18, "requests in a provider's batches", Count)
  val EndedBatchedRequests: Metric = Metric(19, "requests that those have ended", Count)

  /** What the replies say that they have used. */
  val spent: Seq[Metric] = Seq(InputTokens, OutputTokens, CachedInputTokens, ReasoningTokens, Cost)

  /** Spark's accumulators and metrics count in whole numbers. */
  def billionths(money: Double): Long = math.round(money * 1e9)
  def money(billionths: Long): Double = billionths / 1e9

  val all: Vector[Metric] =
    Vector(Rows, FailedRows, Requests, Retries, BytesSent, BytesReceived) ++
      Vector(
        RequestTime,
        ReadTime,
        EncodeTime,
        DecodeTime,
        WaitTime,
        InputTokens,
        OutputTokens,
        CachedRows,
        StreamTime
      ) ++
      Vector(CachedInputTokens, ReasoningTokens, Cost, BatchedRequests, EndedBatchedRequests)
}
