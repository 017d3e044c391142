package sluice.internal.cache

import java.io.IOException

import scala.collection.mutable

/** Replaces segments by new ones with the newest answer to each key, if that is to be kept.
  *
  * The old ones are deleted last, so a kill leaves duplicates at worst. If one of them goes meanwhile, `forget` may have
  * erased a row of it, and so the new ones are withdrawn. Whoever deleted it has stored its other rows.
  *
  * @param keeps
  *   judges an answer by its key and its time
  */
private[cache] final class Rewrite(store: SegmentStore, old: Seq[Segment], keeps: (Array[Byte], Long) => Boolean) {
  private val rows = new MergedRows(store, old)
  private val drafts = mutable.Buffer.empty[SegmentStore.Draft]
  private var buffer = new SegmentBuffer
  private var isOvertaken = false

  /** Those that could not be read, which stay. */
  def damaged: Seq[Segment] = rows.damaged

  /** Gives the new segments. */
  def run(): Seq[Segment] = {
    try {
      merge()
      if (isStillWanted()) drafts.foreach(store.publish)
      isStillWanted()
    } catch {
      case _: IOException if !isStillWanted() || drafts.exists(wasDeleted) => isOvertaken = true
      case failure: Throwable =>
        withdraw()
        throw failure
    } finally rows.close()
    if (isOvertaken) withdraw() else old.diff(damaged).foreach(segment => store.disk.delete(segment.path))
    if (isOvertaken) Nil else drafts.map(_.segment).toVector
  }

  private def exists(path: org.apache.hadoop.fs.Path) = store.disk.files.exists(path)

  private def wasDeleted(draft: SegmentStore.Draft) = !exists(draft.path) && !exists(draft.segment.path)

  private def isStillWanted(): Boolean = {
    isOvertaken ||= !old.forall(segment => exists(segment.path))
    !isOvertaken
  }

  private def withdraw(): Unit = drafts.flatMap(one => Seq(one.path, one.segment.path)).foreach(store.disk.discard)

  private def merge(): Unit = {
    while (!isOvertaken && rows.hasNext) {
      val row = rows.next()
      val key = row.getBinary(ParquetFiles.Key)
      if (keeps(key, row.getLong(ParquetFiles.Time))) buffer.add(Position.of(key), row)
      if (buffer.isFull) flush()
    }
    flush()
  }

  private def flush(): Unit = {
    if (!buffer.isEmpty && isStillWanted()) buffer.segments.foreach(drafts += store.draft(_))
    buffer = new SegmentBuffer
  }
}
