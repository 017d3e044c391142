package sluice.internal.cache

import java.util.concurrent.CompletableFuture

import org.apache.spark.sql.catalyst.expressions.UnsafeRow

/** Stores a task's answers every few seconds, and at its end. It has a thread of its own, since the task's may wait
  * for the model for minutes, and once it is cancelled can no longer write a file.
  */
private[sluice] final class CacheWriter(store: SegmentStore, heartbeat: Option[Heartbeat]) extends AutoCloseable {
  private val FlushMillis = 4000L

  private var buffer = new SegmentBuffer
  private var isClosed = false
  private val buckets = scala.collection.mutable.Set.empty[Int]
  private val ended = new CompletableFuture[Option[Throwable]]

  private val thread = new Thread(() => run(), "sluice-cache")
  thread.setDaemon(true)
  thread.start()

  /** @param row
    *   the key and its value
    */
  def add(key: Array[Byte], row: UnsafeRow): Unit = synchronized {
    buffer.add(Position.of(key), row)
    if (buffer.isFull) notifyAll()
    while (buffer.isFull && !ended.isDone) wait()
    if (ended.isDone) ended.join().foreach(throw _)
  }

  /** Those that have new segments, once it is closed. */
  def written: Seq[Int] = buckets.toSeq.sorted

  def close(): Unit = {
    val mustWait = synchronized {
      val wasOpen = !isClosed
      isClosed = true
      notifyAll()
      wasOpen
    }
    // Unlike a thread's, this join ignores an interrupt.
    if (mustWait) ended.join().foreach(throw _)
  }

  private def run(): Unit = {
    val failure =
      try {
        do heartbeat.foreach(_.renew()) while (flush())
        heartbeat.foreach(_.remove())
        None
      } catch {
        // Spark halts the executor for whatever escapes a thread.
        case any: Throwable => Some(any)
      }
    ended.complete(failure)
    synchronized(notifyAll())
  }

  private def flush(): Boolean = {
    val (taken, goesOn) = synchronized {
      if (!isClosed && !buffer.isFull) wait(FlushMillis)
      val full = buffer
      buffer = new SegmentBuffer
      notifyAll()
      (full, !isClosed)
    }
    buckets ++= taken.writeTo(store)
    goesOn
  }
}
