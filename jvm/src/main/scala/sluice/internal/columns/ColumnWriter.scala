package sluice.internal.columns

import sluice.internal.wire

/** Appends one column's values, by the `put` for the field's type. A list, a map or a struct is written to its children,
  * and then ended.
  *
  * @param first
  *   takes the values of the first array that has no children
  */
private[sluice] final class ColumnWriter private[internal] (field: Field, first: GrowableBuffer) {
  val children: Array[ColumnWriter] = Array.tabulate(field.children.length) { i =>
    new ColumnWriter(field.children(i), if (i == 0) first else new GrowableBuffer.OnHeap)
  }

  /** Those of a list, or the entries of a map. */
  val items: ColumnWriter = if (children.length == 0) null else children(0)
  val values: GrowableBuffer = if (children.length == 0) first else new GrowableBuffer.OnHeap

  private val valueBytes = ColumnWriter.valueBytes(field.kind)

  /** For a caller that writes many values at once. */
  val own: ArrayBuffers = new ArrayBuffers(values, hasOffsets = valueBytes == 0 && field.kind != wire.Type.Struct)

  /** In the order of `wire.Batch`. */
  private[columns] val arrays: Array[ArrayBuffers] = own +: children.flatMap(_.arrays)

  /** Of each row, or 0 where that varies. */
  private[columns] val fixedBytes: Int = if (ColumnWriter.isNumber(field.kind)) valueBytes else 0

  def putBoolean(value: Boolean): Unit = {
    val bit = own.length & 7
    val at = if (bit == 0) values.claim(1) else values.size - 1
    val others = if (bit == 0) 0 else values.buffer.get(at).toInt
    values.buffer.put(at, (if (value) others | 1 << bit else others).toByte)
    own.length += 1
  }

  def putByte(value: Byte): Unit = { val at = claim(1); values.buffer.put(at, value); () }
  def putShort(value: Short): Unit = { val at = claim(1); values.buffer.putShort(at, value); () }
  def putInt(value: Int): Unit = { val at = claim(1); values.buffer.putInt(at, value); () }
  def putLong(value: Long): Unit = { val at = claim(1); values.buffer.putLong(at, value); () }
  def putFloat(value: Float): Unit = { val at = claim(1); values.buffer.putFloat(at, value); () }
  def putDouble(value: Double): Unit = { val at = claim(1); values.buffer.putDouble(at, value); () }

  def putFloats(all: Array[Float]): Unit = {
    values.put(all)
    own.length += all.length
  }

  def putText(utf8: Array[Byte]): Unit = {
    values.put(utf8, 0, utf8.length)
    endText()
  }

  /** Appends `n` numbers for the caller to write, and gives the position of the first in `values`. */
  def claim(n: Int): Int = {
    own.length += n
    values.claim(n.toLong * valueBytes)
  }

  /** Ends a text whose bytes the caller appended to `values`. */
  def endText(): Unit = own.endAt(values.size)

  def putNull(): Unit = {
    own.markNull(own.length)
    field.kind match {
      case wire.Type.Bool => putBoolean(false)
      case wire.Type.List | wire.Type.Map => endList()
      case wire.Type.Struct =>
        children.foreach(_.putNull())
        endStruct()
      case _ => if (valueBytes == 0) endText() else { claim(1); () }
    }
  }

  /** Also for a map. */
  def endList(): Unit = own.endAt(items.own.length)

  def endStruct(): Unit = own.length += 1
}

private[internal] object ColumnWriter {

  /** Whether values lie as they do in Spark's own arrays. A boolean is a bit here, and a byte there. */
  def isNumber(valueType: Int): Boolean = valueType != wire.Type.Bool && valueBytes(valueType) > 0

  /** Of a value in one of Spark's arrays; 0 where that varies. */
  def valueBytes(valueType: Int): Int = valueType match {
    case wire.Type.Bool | wire.Type.Int8 => 1
    case wire.Type.Int16 => 2
    case wire.Type.Int32 | wire.Type.Float32 | wire.Type.Date => 4
    case wire.Type.Int64 | wire.Type.Float64 | wire.Type.Timestamp | wire.Type.WallClock => 8
    case _ => 0
  }
}
