package sluice.internal.cache

import java.nio.ByteBuffer

/** A key's first 15 hexadecimal digits, by which rows are shuffled and sorted. Keys may share one. */
private[sluice] object Position {

  /** The last bits, which order positions and never decide their range. */
  val BitsWithinRange = 28

  def of(key: Array[Byte]): Long = ByteBuffer.wrap(key).getLong(0) >>> 4

  def bucket(position: Long): Int = (position >>> 56).toInt

  /** Which of so many equal ranges holds it. */
  def range(position: Long, ranges: Int): Int = ((position >>> BitsWithinRange) * ranges >>> 32).toInt

  /** For a row without a key: the middle of one of so many equal ranges, in the order of `rank`. */
  def inRange(range: Int, ranges: Int, rank: Long): Long =
    (((2L * range + 1) << 31) / ranges << BitsWithinRange) + math.min(rank, (1L << BitsWithinRange) - 1)
}

/** One of `count` equal ranges of positions. */
private[sluice] final case class KeyRange(index: Int, count: Int) {
  def holds(position: Long): Boolean = Position.range(position, count) == index

  def overlaps(other: KeyRange): Boolean =
    index.toLong * other.count < (other.index + 1L) * count && other.index.toLong * count < (index + 1L) * other.count
}

private[sluice] object KeyRange {
  val All: KeyRange = KeyRange(0, 1)
}
