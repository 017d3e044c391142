package sluice.internal.host

/** Receives what a stream counts. `add` is called several times a second, and once more when the stream ends. */
private[sluice] trait Metrics extends Serializable {
  def add(metric: Metric, amount: Long): Unit

  /** `rows` more rows were scored while the setting had this mean. */
  def observe(setting: TunedSetting, mean: Double, rows: Long): Unit = ()
}

private[sluice] object Metrics {
  object Discard extends Metrics {
    def add(metric: Metric, amount: Long): Unit = ()
  }
}
