package sluice.internal.rows

import org.apache.spark.sql.execution.vectorized.WritableColumnVector
import org.apache.spark.sql.vectorized.ColumnVector
import org.apache.spark.unsafe.Platform

import sluice.internal.columns.ColumnWriter
import sluice.internal.wire.Type

/** Copies runs of numbers out of Spark's column vectors. */
private[rows] object NumberVectors {
  private val CacheBytes = 24 * 1024

  def append(column: ColumnVector, first: Int, count: Int, valueType: Int, out: ColumnWriter): Unit = {
    val hasNull = column.hasNull
    var from = first
    while (from < first + count) {
      var until = if (hasNull) from else first + count
      while (until < first + count && !column.isNullAt(until)) until += 1
      val to = FeatureWriter.offsetOf(out.values, out.claim(until - from))
      column match {
        // Some Sparks overlook the dictionary in their bulk calls.
        case plain: WritableColumnVector if !hasNull && !plain.hasDictionary =>
          copyAll(plain, first, count, valueType, out.values.array, to)
        case _ => copyEach(column, from, until, valueType, out.values.array, to)
      }
      if (until < first + count) out.putNull()
      from = until + 1
    }
  }

  // With compact object headers, arrays of different types start at different offsets.
  private def copyAll(column: ColumnVector, first: Int, count: Int, valueType: Int, base: AnyRef, start: Long): Unit = {
    def copy(array: AnyRef, offset: Int) =
      Platform.copyMemory(array, offset.toLong, base, start, count.toLong * ColumnWriter.valueBytes(valueType))
    valueType match {
      case Type.Float64 => copy(column.getDoubles(first, count), Platform.DOUBLE_ARRAY_OFFSET)
      case Type.Float32 => copy(column.getFloats(first, count), Platform.FLOAT_ARRAY_OFFSET)
      case Type.Int64 => copy(column.getLongs(first, count), Platform.LONG_ARRAY_OFFSET)
      case Type.Int32 => copy(column.getInts(first, count), Platform.INT_ARRAY_OFFSET)
      case Type.Int16 => copy(column.getShorts(first, count), Platform.SHORT_ARRAY_OFFSET)
      case _ => copy(column.getBytes(first, count), Platform.BYTE_ARRAY_OFFSET)
    }
  }

  private def copyEach(column: ColumnVector, from: Int, until: Int, valueType: Int, base: AnyRef, start: Long): Unit = {
    var i = 0
    while (i < until - from) {
      valueType match {
        case Type.Float64 => Platform.putDouble(base, start + 8L * i, column.getDouble(from + i))
        case Type.Float32 => Platform.putFloat(base, start + 4L * i, column.getFloat(from + i))
        case Type.Int64 => Platform.putLong(base, start + 8L * i, column.getLong(from + i))
        case Type.Int32 => Platform.putInt(base, start + 4L * i, column.getInt(from + i))
        case Type.Int16 => Platform.putShort(base, start + 2L * i, column.getShort(from + i))
        case _ => Platform.putByte(base, start + i, column.getByte(from + i))
      }
      i += 1
    }
  }

  /** Writes float or double columns as rows of a matrix in native memory, with NaN for null. */
  def interleave(columns: Array[ColumnVector], first: Int, rows: Int, valueType: Int, address: Long): Unit = {
    val bytes = ColumnWriter.valueBytes(valueType).toLong
    val rowBytes = bytes * columns.length
    // Each column passes over the same rows, which must stay in the first-level cache meanwhile.
    val step = math.max(16, CacheBytes / rowBytes.toInt)
    var done = 0
    while (done < rows) {
      val until = first + math.min(done + step, rows)
      var i = 0
      while (i < columns.length) {
        val to = address + done * rowBytes + i * bytes
        if (valueType == Type.Float32) spreadFloats(columns(i), first + done, until, to, rowBytes)
        else spreadDoubles(columns(i), first + done, until, to, rowBytes)
        i += 1
      }
      done += step
    }
  }

  private def spreadFloats(column: ColumnVector, from: Int, until: Int, address: Long, stride: Long): Unit = {
    val hasNull = column.hasNull
    var row = from
    var to = address
    while (row < until) {
      Platform.putFloat(null, to, if (hasNull && column.isNullAt(row)) Float.NaN else column.getFloat(row))
      to += stride
      row += 1
    }
  }

  private def spreadDoubles(column: ColumnVector, from: Int, until: Int, address: Long, stride: Long): Unit = {
    val hasNull = column.hasNull
    var row = from
    var to = address
    while (row < until) {
      Platform.putDouble(null, to, if (hasNull && column.isNullAt(row)) Double.NaN else column.getDouble(row))
      to += stride
      row += 1
    }
  }
}
