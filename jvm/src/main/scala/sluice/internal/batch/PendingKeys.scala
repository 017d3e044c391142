package sluice.internal.batch

import sluice.internal.cache.{Cache, CacheReader, Position}

/** Tells which batch holds a key. Keys are looked up in the order of their positions. */
private[sluice] final class PendingKeys private[batch] (cache: Cache, records: Seq[Record]) extends AutoCloseable {
  def this(cache: Cache) = this(cache, Records.of(cache).all)

  private var ahead = records.sortBy(_.planned.span.first).toList
  private var open = List.empty[(Record, CacheReader)]

  def contains(key: Array[Byte]): Boolean = holderOf(key).nonEmpty

  private[batch] def holderOf(key: Array[Byte]): Option[Record] = {
    val position = Position.of(key)
    val (reached, later) = ahead.span(_.planned.span.first <= position)
    val readers = open ++ reached.map(record => record -> new CacheReader(cache.batches.get.rowsOf(record.name)))
    val (covering, passed) = readers.partition(_._1.planned.span.covers(position))
    passed.foreach(_._2.close())
    ahead = later
    open = covering
    // A segment that is damaged may have it.
    open.collectFirst { case (record, rows) if rows.find(key) != null || rows.holders(key).nonEmpty => record }
  }

  def close(): Unit = open.foreach(_._2.close())
}
