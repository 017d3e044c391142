package sluice.internal.stream

import sluice.internal.{wire, Native}
import sluice.internal.host.{Mean, Metric, Metrics, TunedSetting}

/** A stream's totals, and how much of them has been reported. */
private[internal] final class StreamCounters(metrics: Metrics) {
  private val totals = new Array[Long](Metric.all.size)
  private val reported = new Array[Long](Metric.all.size)
  private val unreported = Array.fill(TunedSetting.all.size)(Mean())
  private var reportedStatuses = Map.empty[Long, Long]
  private val openedAt = System.nanoTime()

  def add(metric: Metric, amount: Long): Unit = totals(metric.index) += amount

  def observe(setting: TunedSetting, value: Long, rows: Int): Unit =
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
    totals(Metric.InputTokens.index) = native.inputTokens
    totals(Metric.OutputTokens.index) = native.outputTokens
    totals(Metric.CachedInputTokens.index) = native.cachedInputTokens
    totals(Metric.ReasoningTokens.index) = native.reasoningTokens
    totals(Metric.Cost.index) = Metric.billionths(native.cost)
  }

  def report(stream: Long): Unit = {
    for (Array(status, count) <- Native.statuses(stream).grouped(2)) {
      metrics.addStatus(status.toInt, count - reportedStatuses.getOrElse(status, 0L))
      reportedStatuses += status -> count
    }
    totals(Metric.StreamTime.index) = System.nanoTime() - openedAt
    Metric.all.foreach { metric =>
      metrics.add(metric, totals(metric.index) - reported(metric.index))
      reported(metric.index) = totals(metric.index)
    }
    for ((setting, mean) <- TunedSetting.all.zip(unreported) if mean.weight > 0) {
      metrics.observe(setting, mean.value, mean.weight)
      unreported(setting.index) = Mean()
    }
  }
}
