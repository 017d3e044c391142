package sluice.internal.batch

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.unsafe.types.UTF8String

import sluice.internal.cache.{Cache, CacheReader, ParquetFiles}
import sluice.internal.frame.Output
import sluice.internal.host.{Metric, Metrics}

/** What a batch has said to a row.
  *
  * @param status
  *   0 where its line is missing. The body is then the row's error.
  * @param isLast
  *   this action does not submit the row again
  */
private[sluice] final case class LineReply(status: Int, attempts: Int, body: Array[Byte], isLast: Boolean = true) {

  /** Of `Output.ErrorType`, so that `forget` can rewrite it like any error. */
  private[batch] def stored: InternalRow =
    InternalRow(
      UTF8String.fromString(s"${if (isLast) "last" else "attempt"} $attempts"),
      status,
      UTF8String.fromBytes(body)
    )
}

/** The replies that one action has collected. The table is scored from these, as it would be from a server's, so its
  * rows get the same errors and details. Keys are looked up in the order of their positions.
  */
private[sluice] final class Replies(cache: Cache) extends AutoCloseable {
  private val reader = new CacheReader(cache.batches.get.replies)

  /** Null unless the row has had its last. */
  def lastTo(key: Array[Byte]): LineReply = find(key).filter(_.isLast).orNull

  private[batch] def find(key: Array[Byte]): Option[LineReply] = Option(reader.find(key)).map { row =>
    val stored = row.getStruct(ParquetFiles.Value, Output.ErrorType.length)
    val (word, attempts) = stored.getUTF8String(0).toString.span(_ != ' ')
    LineReply(stored.getInt(1), attempts.trim.toInt, stored.getUTF8String(2).clone.getBytes, word == "last")
  }

  def close(): Unit = reader.close()
}

private[sluice] object Replies {

  /** A reply is read twice. What it cost counts when it is collected, and its row when that is scored. */
  final class Counting(into: Metrics, isCollecting: Boolean) extends Metrics {
    def add(metric: Metric, amount: Long): Unit =
      if (Metric.spent.contains(metric) == isCollecting) into.add(metric, amount)
  }
}
