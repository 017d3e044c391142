package sluice.internal

/** Receives what a stream counts. `add` is called several times a second, and once more when the stream ends. */
private[sluice] trait Metrics extends Serializable {
  def add(metric: Metric, amount: Long): Unit

  /** `rows` more rows were scored while the setting had this mean. */
  def observe(setting: Tuned, mean: Double, rows: Long): Unit = ()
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

/** A setting whose value in force may change. A sum over tasks would mean nothing, so it is shown as a mean over rows. */
private[sluice] final case class Tuned(index: Int, label: String)

private[sluice] object Tuned {
  val BatchSize: Tuned = Tuned(0, "avg batch size")
  val Concurrency: Tuned = Tuned(1, "avg concurrency")

  val all: Vector[Tuned] = Vector(BatchSize, Concurrency)
}

private[sluice] final case class Mean(sum: Double = 0, weight: Long = 0) {
  def value: Double = if (weight == 0) 0 else sum / weight
  def including(value: Double, times: Long): Mean = Mean(sum + value * times, weight + times)
}

/** A stream's totals, and how much of them has been reported. */
private[internal] final class Tally(metrics: Metrics) {
  private val totals = new Array[Long](Metric.all.size)
  private val reported = new Array[Long](Metric.all.size)
  private val unreported = Array.fill(Tuned.all.size)(Mean())

  def add(metric: Metric, amount: Long): Unit = totals(metric.index) += amount

  def observe(setting: Tuned, value: Long, rows: Int): Unit =
    unreported(setting.index) = unreported(setting.index).including(value.toDouble, rows.toLong)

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

  def report(): Unit = {
    Metric.all.foreach { metric =>
      metrics.add(metric, totals(metric.index) - reported(metric.index))
      reported(metric.index) = totals(metric.index)
    }
    for ((setting, mean) <- Tuned.all.zip(unreported) if mean.weight > 0) {
      metrics.observe(setting, mean.value, mean.weight)
      unreported(setting.index) = Mean()
    }
  }
}
