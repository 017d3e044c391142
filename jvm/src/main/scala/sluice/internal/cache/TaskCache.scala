package sluice.internal.cache

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}

import sluice.internal.host.Host

/** What one task reads from a cache and adds to it. Keys are looked up in the order of their positions.
  *
  * @param sample
  *   the values of the query's [[KeySample]]
  */
private[sluice] final class TaskCache(cache: Cache, range: KeyRange, sample: Array[Long]) extends AutoCloseable {
  cache.checkIsShared()

  private val answers = new CacheReader(cache.answers, cache.usable._1, cache.usable._2)
  private val errors = cache.errors.map(new CacheReader(_)).orNull
  private val heartbeat = new Heartbeat(cache.answers.disk, cache.answers.folder, range, sample)
  private var writer: CacheWriter = _
  private var hasAnnounced, hasFinished = false

  private var newErrors = new SegmentBuffer
  private var storedErrors = Vector.empty[Segment]

  private lazy val asAnswer = cache.answers.parquet.rowMaker(0)
  private lazy val toUnsafe = UnsafeProjection.create(cache.answers.parquet.schema)
  private lazy val asError = cache.errors.get.parquet.rowMaker(1)

  Host.current.currentTask.onCompletion(this)

  /** A row with the answer at [[TaskCache.Value]], valid until the next call, or null. */
  def answerTo(key: Array[Byte]): InternalRow = answers.find(key)

  /** Of such a row, for longer. */
  def copyOf(stored: InternalRow): UnsafeRow = toUnsafe(stored).copy()

  /** The same as `answerTo`, for the error that this DataFrame has had for the key. */
  def errorOf(key: Array[Byte]): InternalRow = if (errors == null) null else errors.find(key)

  def isSending: Boolean = writer != null

  /** Before the first row is sent. It shows that the disk takes more, and what is missing may have come by its end. */
  def beginSending(): Unit = {
    hasAnnounced = true
    heartbeat.awaitTurn()
    writer = new CacheWriter(cache, heartbeat)
    readers.foreach(_.refresh())
  }

  /** @param result
    *   a score, and then its error
    */
  def addAnswer(key: Array[Byte], result: InternalRow, confidence: Any, deployment: Any = null): Unit =
    writer.add(Position.of(key), asAnswer(key, cache.now, result, confidence, deployment))

  def addError(key: Array[Byte], result: InternalRow): Unit = if (errors != null) {
    newErrors.add(Position.of(key), asError(key, cache.now, result))
    if (newErrors.isFull) storeErrors()
  }

  /** After the last row. */
  def finish(): Unit = {
    readers.foreach(_.finish())
    storeErrors()
    if (isSending) writer.close()
    hasFinished = true
    if (isSending) Compaction.run(cache, writer.written, range)
  }

  /** Nobody has seen the errors of a task that failed, and keeping them would let the next action pass `maxErrorRatio`. */
  def close(): Unit =
    try {
      readers.foreach(_.close())
      if (!hasFinished) storedErrors.foreach(segment => cache.answers.disk.discard(segment.path))
    } finally if (isSending) writer.close() else if (hasAnnounced) heartbeat.remove()

  private def readers = Seq(answers) ++ Option(errors)

  private def storeErrors(): Unit = for (store <- cache.errors if !newErrors.isEmpty) {
    storedErrors ++= store.write(newErrors)
    newErrors = new SegmentBuffer
  }
}

private[sluice] object TaskCache {
  val Value: Int = ParquetFiles.Value
}
