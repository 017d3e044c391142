package sluice.internal.columns

import java.util.Arrays

/** One array of Arrow's layout while it is written, as `wire.Column` describes it. */
private[sluice] final class ArrayBuffers(val values: GrowableBuffer, hasOffsets: Boolean) {
  val validity = new GrowableBuffer.OnHeap
  var offsets = new Array[Int](16)
  var length = 0

  def offsetCount: Int = if (hasOffsets) length + 1 else 0

  /** Counts a value that ends at `offset`. */
  def endAt(offset: Int): Unit = {
    offsetsFor(1)(length + 1) = offset
    length += 1
  }

  /** With room for the ends of `count` more values. */
  def offsetsFor(count: Int): Array[Int] = {
    if (length + count >= offsets.length) offsets = Arrays.copyOf(offsets, 2 * (length + count))
    offsets
  }

  /** Nulls are marked in order. */
  def markNull(index: Int): Unit = {
    coverValid(index + 1)
    validity.array(index >> 3) = (validity.array(index >> 3) & ~(1 << (index & 7))).toByte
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
