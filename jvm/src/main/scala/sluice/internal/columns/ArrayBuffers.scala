package sluice.internal.columns

import java.util.Arrays

/** One array of Arrow's layout while it is written, as `wire.Column` describes it. */
private[columns] final class ArrayBuffers(val values: GrowableBuffer, hasOffsets: Boolean) {
  val validity, offsets = new GrowableBuffer.OnHeap
  var length = 0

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
    offsets.clear()
    values.clear()
    if (hasOffsets) offsets.putInt(0)
  }

  private def coverValid(count: Int): Unit = {
    val from = validity.claim(((count + 7L) >> 3) - validity.size)
    Arrays.fill(validity.array, from, validity.size, -1.toByte)
  }
}
