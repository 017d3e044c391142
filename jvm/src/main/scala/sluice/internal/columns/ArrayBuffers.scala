package sluice.internal.columns

import java.util.Arrays

/** One array of Arrow's layout while it is written, as `wire.Column` describes it. */
private[columns] final class ArrayBuffers(val values: GrowableBuffer, hasOffsets: Boolean) {
  val validity = new GrowableBuffer.OnHeap
  var offsets = new Array[Int](16)
  var length = 0

  def offsetCount: Int = if (hasOffsets) length + 1 else 0

  /** Counts a value that ends at `offset`. */
  def endAt(offset: Int): Unit = {
    length += 1
    if (length == offsets.length) offsets = Arrays.copyOf(offsets, 2 * length)
    offsets(length) = offset
  }

  /** Marks the value that comes next. */
  def markNull(): Unit = {
    coverValid(length + 1)
    validity.array(length >> 3) = (validity.array(length >> 3) & ~(1 << (length & 7))).toByte
  }

  /** The bitmap is written only at a null, and stays empty without one. */
  def finish(): Unit = if (validity.size > 0) coverValid(length)

  def clear(): Unit = {
    length = 0
    validity.clear()
    values.clear()
  }

  private def coverValid(count: Int): Unit = {
    val from = validity.claim(((count + 7L) >> 3) - validity.size)
    Arrays.fill(validity.array, from, validity.size, -1.toByte)
  }
}
