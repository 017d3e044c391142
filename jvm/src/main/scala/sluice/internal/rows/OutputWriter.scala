package sluice.internal.rows

import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData
import org.apache.spark.sql.catalyst.expressions.codegen.{UnsafeArrayWriter, UnsafeRowWriter, UnsafeWriter}
import org.apache.spark.sql.types.Decimal
import org.apache.spark.unsafe.Platform

import sluice.internal.columns.{ColumnReader, ColumnWriter, Field}
import sluice.internal.frame.Output
import sluice.internal.wire.Type

/** Writes a column's values into slots of `parent`, which is a row or an array. */
private[rows] final class OutputWriter(field: Field, parent: UnsafeWriter, output: Output) {
  private val kind = field.kind
  private val valueBytes = ColumnWriter.valueBytes(kind)
  private val struct = if (kind == Type.Struct) new UnsafeRowWriter(parent, field.children.size) else null
  private val members = if (struct == null) null else field.children.map(new OutputWriter(_, struct, output)).toArray

  // A list is one array, and a map is two.
  private val arrays = (kind match {
    case Type.List => field.children
    case Type.Map => field.children.head.children
    case _ => Vector.empty[Field]
  }).map(new ArrayWriter(_, parent, output)).toArray

  def write(column: ColumnReader, i: Int, slot: Int): Unit =
    if (column.isNull(i)) writeNull(slot)
    else
      kind match {
        case Type.Float64 => parent.write(slot, column.getDouble(i))
        case Type.Float32 => parent.write(slot, column.getFloat(i))
        case Type.Int64 => parent.write(slot, column.getLong(i))
        case Type.Int32 | Type.Date => parent.write(slot, column.getInt(i))
        case _ => writeRarer(column, i, slot)
      }

  // Apart, so that the compiler inlines the rest.
  private def writeRarer(column: ColumnReader, i: Int, slot: Int): Unit = kind match {
    case Type.Int16 => parent.write(slot, column.getShort(i))
    case Type.Int8 => parent.write(slot, column.getByte(i))
    case Type.Bool => parent.write(slot, column.getBoolean(i))
    case Type.Timestamp => parent.write(slot, output.epochMicros(column.getLong(i)))
    case Type.WallClock => parent.write(slot, column.getLong(i) >> 1)
    case Type.Decimal =>
      val value = new java.math.BigDecimal(column.getText(i)).setScale(field.scale)
      parent.write(slot, Decimal(value, field.precision, field.scale), field.precision, field.scale)
    case Type.List | Type.Struct | Type.Map =>
      val start = parent.cursor
      if (kind == Type.Struct) writeStruct(column, i)
      else {
        val first = column.listStart(i)
        val length = column.listStart(i + 1) - first
        if (kind == Type.List) arrays(0).write(column.items, first, length) else writeMap(column.items, first, length)
      }
      parent.setOffsetAndSizeFromPreviousCursor(slot, start)
    case _ => parent.write(slot, column.array, column.textStart(i), column.textStart(i + 1) - column.textStart(i))
  }

  private def writeStruct(column: ColumnReader, i: Int): Unit = {
    struct.resetRowWriter()
    members.indices.foreach(member => members(member).write(column.children(member), i, member))
  }

  // The size of the keys, the keys, and the values.
  private def writeMap(entries: ColumnReader, first: Int, length: Int): Unit = {
    val start = parent.cursor
    parent.grow(8)
    parent.increaseCursor(8)
    arrays(0).write(entries.children(0), first, length)
    Platform.putLong(parent.getBuffer, start.toLong, parent.cursor - start - 8L)
    arrays(1).write(entries.children(1), first, length)
  }

  private def writeNull(slot: Int): Unit = valueBytes match {
    // Spark keeps room for a null wide decimal in a row, and compares rows by their bytes.
    case 0 if field.precision > Decimal.MAX_LONG_DIGITS =>
      parent.write(slot, null: Decimal, field.precision, field.scale)
    case 1 => parent.setNull1Bytes(slot)
    case 2 => parent.setNull2Bytes(slot)
    case 4 => parent.setNull4Bytes(slot)
    case _ => parent.setNull8Bytes(slot)
  }
}

/** Writes a run of a column's values as one array, at the end of `parent`. */
private final class ArrayWriter(item: Field, parent: UnsafeWriter, output: Output) {
  private val valueBytes = ColumnWriter.valueBytes(item.kind)
  private val liesAsInSpark = ColumnWriter.isNumber(item.kind) && item.kind < Type.Timestamp
  private val array = new UnsafeArrayWriter(parent, if (valueBytes == 0) 8 else valueBytes)
  private val items = new OutputWriter(item, array, output)

  def write(column: ColumnReader, first: Int, length: Int): Unit = {
    val values = parent.cursor.toLong + UnsafeArrayData.calculateHeaderPortionInBytes(length)
    array.initialize(length)
    if (liesAsInSpark && !column.hasNulls) {
      val from = Platform.BYTE_ARRAY_OFFSET.toLong + column.valuesStart + first.toLong * valueBytes
      Platform.copyMemory(column.array, from, array.getBuffer, values, length.toLong * valueBytes)
    } else {
      var i = 0
      while (i < length) {
        items.write(column, first + i, i)
        i += 1
      }
    }
  }
}
