package sluice.internal.cache

import java.util.concurrent.CompletableFuture

import org.apache.spark.sql.catalyst.expressions.UnsafeRow

import sluice.internal.host.Log

/** Stores a task's answers every few seconds, and at its end. It has a thread of its own, since the task's may wait
  * for the model for minutes, and once it is cancelled can no longer write a file.
  */
private[cache] final class CacheWriter(cache: Cache, heartbeat: Heartbeat) extends AutoCloseable {
  private val FlushMillis = 4000L

  private var buffer = new SegmentBuffer
  private var isClosed = false
  private var isSameAccount = cache.isSameAccount
  private val buckets = scala.collection.mutable.Set.empty[Int]
  private val ended = new CompletableFuture[Option[Throwable]]

  private val thread = new Thread(() => run(), "sluice-cache")
  thread.setDaemon(true)
  thread.start()

  def add(position: Long, row: UnsafeRow): Unit = synchronized {
    buffer.add(position, row)
    if (buffer.isFull) notifyAll()
    while (buffer.isFull && !ended.isDone) wait()
    if (ended.isDone) ended.join().foreach(throw _)
  }

  /** The buckets that have new segments, once it is closed. */
  def written: Set[Int] = buckets.toSet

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
        try while (flush()) heartbeat.renew()
        finally heartbeat.remove()
        if (!isSameAccount)
          Log.warn(
            "A task's credentials or headers differ from those that its query began with, so the cache does not keep " +
              "the answers that they got. If a credential changes and the account does not, set cacheScope."
          )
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
    isSameAccount &&= cache.isSameAccount
    if (isSameAccount) buckets ++= cache.answers.write(taken).map(_.bucket)
    goesOn
  }
}
