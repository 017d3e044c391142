package sluice.internal.columns

import sluice.internal.wire

/** Appends one column's values. A row is one `put`, or for a list any number of them and then `endList`. The `put` must
  * be the one for the field's type.
  */
private[sluice] final class ColumnWriter private[internal] (field: Field, val values: GrowableBuffer) {
  private val valueBytes = ColumnWriter.valueBytes(field.valueType)
  private val isText = valueBytes == 0
  private val textOffsets, nulls, listOffsets, listNulls = new GrowableBuffer.OnHeap
  private var count = 0
  private var lists = 0

  /** In the order of `wire.Column`. */
  private[internal] val buffers: Array[GrowableBuffer] = Array(values, textOffsets, nulls, listOffsets, listNulls)

  def putBoolean(value: Boolean): Unit = putByte(if (value) 1 else 0)
  def putByte(value: Byte): Unit = { val at = claim(1); values.buffer.put(at, value); () }
  def putShort(value: Short): Unit = { val at = claim(1); values.buffer.putShort(at, value); () }
  def putInt(value: Int): Unit = { val at = claim(1); values.buffer.putInt(at, value); () }
  def putLong(value: Long): Unit = { val at = claim(1); values.buffer.putLong(at, value); () }
  def putFloat(value: Float): Unit = { val at = claim(1); values.buffer.putFloat(at, value); () }
  def putDouble(value: Double): Unit = { val at = claim(1); values.buffer.putDouble(at, value); () }

  def putFloats(all: Array[Float]): Unit = {
    values.put(all)
    count += all.length
  }

  def putText(utf8: Array[Byte]): Unit = {
    values.put(utf8, 0, utf8.length)
    endText()
  }

  /** Appends `n` fixed-size values for the caller to write, and gives the position of the first in `values`. */
  def claim(n: Int): Int = {
    count += n
    values.claim(n.toLong * valueBytes)
  }

  /** Ends a text whose bytes the caller appended to `values`. */
  def endText(): Unit = {
    textOffsets.putInt(values.size)
    count += 1
  }

  /** A null scalar, or a null within a list. */
  def putNull(): Unit = {
    flag(nulls, count)
    if (isText) endText() else { claim(1); () }
  }

  def endList(): Unit = {
    listOffsets.putInt(count)
    lists += 1
  }

  def putNullList(): Unit = {
    flag(listNulls, lists)
    endList()
  }

  private[internal] def bytes: Long = values.size.toLong + textOffsets.size + listOffsets.size

  private[internal] def clear(): Unit = {
    count = 0
    lists = 0
    var i = 0
    while (i < buffers.length) {
      buffers(i) match {
        case heap: GrowableBuffer.OnHeap => heap.clear()
        case lent: GrowableBuffer.Lent => lent.forget()
      }
      i += 1
    }
    if (isText) textOffsets.putInt(0)
    if (field.list) listOffsets.putInt(0)
  }

  private def flag(flags: GrowableBuffer.OnHeap, index: Int): Unit = {
    val at = flags.claim(index + 1L - flags.size)
    java.util.Arrays.fill(flags.array, at, index, 0.toByte)
    flags.array(index) = 1
  }
}

private[internal] object ColumnWriter {

  /** 0 for text. */
  def valueBytes(valueType: Int): Int = valueType match {
    case wire.Type.Bool | wire.Type.Int8 => 1
    case wire.Type.Int16 => 2
    case wire.Type.Int32 | wire.Type.Float32 => 4
    case wire.Type.Int64 | wire.Type.Float64 => 8
    case _ => 0
  }
}
