package sluice.internal

/** Receives what a stream counts. `add` is called several times a second, and once more when the stream ends. */
private[sluice] trait Metrics extends Serializable {
  def add(metric: Metric, amount: Long): Unit
}

private[sluice] object Metrics {
  object Discard extends Metrics {
    def add(metric: Metric, amount: Long): Unit = ()
  }
}

private[sluice] final case class Metric(index: Int, label: String, unit: String) {
  def labelWithUnit: String = if (unit == Metric.Nanos) s"$label (ns)" else label
}

private[sluice] object Metric {
  val Count = "count"
  val Bytes = "bytes"
  val Nanos = "nanos"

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

  val all: Vector[Metric] =
    Vector(Rows, FailedRows, Requests, Retries, BytesSent, BytesReceived) ++
      Vector(RequestTime, ReadTime, EncodeTime, DecodeTime, WaitTime)
}

/** A stream's totals, and how much of them has been reported. */
private[internal] final class Tally(metrics: Metrics) {
  private val totals = new Array[Long](Metric.all.size)
  private val reported = new Array[Long](Metric.all.size)

  def add(metric: Metric, amount: Long): Unit = totals(metric.index) += amount

  def set(native: wire.Counters): Unit = {
    totals(Metric.Requests.index) = native.requests
    totals(Metric.Retries.index) = native.retries
    totals(Metric.BytesSent.index) = native.bytesSent
    totals(Metric.BytesReceived.index) = native.bytesReceived
    totals(Metric.RequestTime.index) = native.requestNanos
    totals(Metric.EncodeTime.index) = native.encodeNanos
    totals(Metric.DecodeTime.index) = native.decodeNanos
    totals(Metric.WaitTime.index) = native.waitNanos
  }

  def report(): Unit = Metric.all.foreach { metric =>
    metrics.add(metric, totals(metric.index) - reported(metric.index))
    reported(metric.index) = totals(metric.index)
  }
}
