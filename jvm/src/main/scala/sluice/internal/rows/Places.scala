package sluice.internal.rows

import org.apache.spark.unsafe.Platform

import sluice.internal.columns.ColumnWriter
import sluice.internal.columns.GrowableBuffer.ShortBytes

/** Where a value lies in an array, in one `Long` as Spark's rows have it: the start in the upper half, and the size. */
private[rows] object Places {
  final val Null = -1L << 32

  def of(start: Int, size: Int): Long = start.toLong << 32 | size
  def start(place: Long): Long = place >> 32
  def size(place: Long): Int = place.toInt

  def putTexts(array: Array[Byte], places: Array[Long], from: Int, until: Int, out: ColumnWriter): Unit = {
    val texts = out.own
    val ends = texts.offsetsFor(until - from)
    val before = texts.length - from
    var end = out.values.size.toLong
    var i = from
    while (i < until) {
      if (places(i) == Null) texts.markNull(before + i)
      end += size(places(i))
      ends(before + i + 1) = end.toInt
      i += 1
    }
    texts.length += until - from
    val start = out.values.claimWords(end - out.values.size)
    copyAll(array, places, from, until, out.values.array, FeatureWriter.offsetOf(out.values, start))
  }

  private def copyAll(
      array: Array[Byte],
      places: Array[Long],
      from: Int,
      until: Int,
      base: Array[Byte],
      offset: Long
  ) = {
    // Short texts are moved as a few whole words, which must not reach past the array.
    val lastWords = array.length - ShortBytes
    var to = offset
    var i = from
    while (i < until) {
      val place = places(i)
      val source = Platform.BYTE_ARRAY_OFFSET + start(place)
      if (size(place) > ShortBytes || start(place) > lastWords)
        Platform.copyMemory(array, source, base, to, size(place).toLong)
      else if (place != Null) {
        Platform.putLong(base, to, Platform.getLong(array, source))
        Platform.putLong(base, to + 8, Platform.getLong(array, source + 8))
        Platform.putLong(base, to + 16, Platform.getLong(array, source + 16))
        Platform.putLong(base, to + 24, Platform.getLong(array, source + 24))
      }
      to += size(place)
      i += 1
    }
  }
}
