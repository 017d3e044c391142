package sluice.internal.columns

import sluice.internal.wire

/** Appends one column's values. A row is one `put`, or for a list any number of them and then `endList`. The `put` must
  * be the one for the field's type.
  */
private[sluice] final class ColumnWriter private[internal] (field: Field, val values: GrowableBuffer) {
  private val valueBytes = ColumnWriter.valueBytes(field.valueType)
  private val isText = valueBytes == 0
  private val items = new ArrayBuffers(values, hasOffsets = isText)
  private val lists = new ArrayBuffers(new GrowableBuffer.OnHeap, hasOffsets = field.list)

  /** In the order of `wire.Batch`. */
  private[columns] val arrays: Array[ArrayBuffers] = if (field.list) Array(lists, items) else Array(items)

  /** Of each row, or 0 where that varies. */
  private[columns] val fixedBytes: Int = if (!field.list && ColumnWriter.isNumber(field.valueType)) valueBytes else 0

  def putBoolean(value: Boolean): Unit = {
    val bit = items.length & 7
    val at = if (bit == 0) values.claim(1) else values.size - 1
    val others = if (bit == 0) 0 else values.buffer.get(at).toInt
    values.buffer.put(at, (if (value) others | 1 << bit else others).toByte)
    items.length += 1
  }

  def putByte(value: Byte): Unit = { val at = claim(1); values.buffer.put(at, value); () }
  def putShort(value: Short): Unit = { val at = claim(1); values.buffer.putShort(at, value); () }
  def putInt(value: Int): Unit = { val at = claim(1); values.buffer.putInt(at, value); () }
  def putLong(value: Long): Unit = { val at = claim(1); values.buffer.putLong(at, value); () }
  def putFloat(value: Float): Unit = { val at = claim(1); values.buffer.putFloat(at, value); () }
  def putDouble(value: Double): Unit = { val at = claim(1); values.buffer.putDouble(at, value); () }

  def putFloats(all: Array[Float]): Unit = {
    values.put(all)
    items.length += all.length
  }

  def putText(utf8: Array[Byte]): Unit = {
    values.put(utf8, 0, utf8.length)
    endText()
  }

  /** Appends `n` numbers for the caller to write, and gives the position of the first in `values`. */
  def claim(n: Int): Int = {
    items.length += n
    values.claim(n.toLong * valueBytes)
  }

  /** Ends a text whose bytes the caller appended to `values`. */
  def endText(): Unit = {
    items.offsets.putInt(values.size)
    items.length += 1
  }

  /** A null scalar, or a null within a list. */
  def putNull(): Unit = {
    items.markNull()
    if (isText) endText() else if (field.valueType == wire.Type.Bool) putBoolean(false) else { claim(1); () }
  }

  def endList(): Unit = {
    lists.offsets.putInt(items.length)
    lists.length += 1
  }

  def putNullList(): Unit = {
    lists.markNull()
    endList()
  }

  private[columns] def bytes: Long = values.size.toLong + items.offsets.size + lists.offsets.size
}

private[internal] object ColumnWriter {

  /** Whether values lie as they do in Spark's own arrays. A boolean is a bit here, and a byte there. */
  def isNumber(valueType: Int): Boolean = valueType != wire.Type.Bool && valueBytes(valueType) > 0

  /** Of a value in one of Spark's arrays; 0 for text. */
  def valueBytes(valueType: Int): Int = valueType match {
    case wire.Type.Bool | wire.Type.Int8 => 1
    case wire.Type.Int16 => 2
    case wire.Type.Int32 | wire.Type.Float32 => 4
    case wire.Type.Int64 | wire.Type.Float64 => 8
    case _ => 0
  }
}
