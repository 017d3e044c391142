package sluice.internal.host

/** A setting whose value in force may change. It is shown as a mean over rows, since a sum would mean nothing. */
private[sluice] final case class TunedSetting(index: Int, label: String)

private[sluice] object TunedSetting {
  val BatchSize: TunedSetting = TunedSetting(0, "avg batch size")
  val Concurrency: TunedSetting = TunedSetting(1, "avg concurrency")

  val all: Vector[TunedSetting] = Vector(BatchSize, Concurrency)
}

private[sluice] final case class Mean(sum: Double = 0, weight: Long = 0) {
  def value: Double = if (weight == 0) 0 else sum / weight
  def including(value: Double, times: Long): Mean = Mean(sum + value * times, weight + times)
}
