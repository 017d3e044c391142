package sluice.internal.rows

import java.nio.{ByteBuffer, ByteOrder}

import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.columnar.DefaultCachedBatch
import org.apache.spark.sql.types.{ArrayType, StringType}
import org.apache.spark.unsafe.Platform

import sluice.SluiceException
import sluice.internal.columns.ColumnWriter
import sluice.internal.frame.Feature

/** Copies texts or lists from where they lie in Spark's cache.
  *
  * A column there has the number of its nulls, their rows, an encoding if it is of strings, and then the other values.
  * A value is its size and its bytes.
  */
private[rows] final class CachedValues(feature: Feature, ordinal: Int) extends ColumnCopier(ColumnCopier.OffsetBytes) {
  import CachedValues._

  private val list =
    if (feature.dataType.isInstanceOf[ArrayType]) FeatureWriter.value(feature.dataType, feature) else null
  private val slot = UnsafeRow.createFromByteArray(2 * java.lang.Long.BYTES, 1)

  private var bytes: Array[Byte] = _
  private var places = Array.emptyLongArray

  def begin(batch: DefaultCachedBatch): Unit = {
    bytes = batch.buffers(ordinal)
    if (places.length < batch.numRows) places = new Array[Long](batch.numRows)
    val column = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder)
    val nulls = Array.fill(column.getInt())(column.getInt())
    val count = batch.numRows - nulls.length
    (if (feature.dataType.isInstanceOf[StringType]) column.getInt() else Plain) match {
      case Plain => readPlain(column, places, count)
      case RunLength => readRuns(column, places, count)
      case Dictionary => readDictionary(column, places, count)
      case other => throw unknownEncoding(other)
    }
    spread(places, batch.numRows, nulls)
  }

  override def measure(first: Int, rows: Int, sizes: Array[Long]): Unit = {
    var i = 0
    while (i < rows) {
      sizes(i) += Places.size(places(first + i))
      i += 1
    }
  }

  def copy(first: Int, rows: Int, out: ColumnWriter): Unit =
    if (list == null) Places.putTexts(bytes, places, first, first + rows, out)
    else {
      var row = first
      while (row < first + rows) {
        slot.setLong(0, places(row))
        if (places(row) == Places.Null) out.putNull()
        else list.put(slot, bytes, Platform.BYTE_ARRAY_OFFSET.toLong, 0, out)
        row += 1
      }
    }
}

private object CachedValues {
  private final val Plain = 0
  private final val RunLength = 1
  private final val Dictionary = 2

  private def readValue(column: ByteBuffer): Long = {
    val size = column.getInt()
    val start = column.position()
    column.position(start + size)
    Places.of(start, size)
  }

  private def readPlain(column: ByteBuffer, places: Array[Long], count: Int): Unit = {
    var i = 0
    while (i < count) {
      places(i) = readValue(column)
      i += 1
    }
  }

  private def readRuns(column: ByteBuffer, places: Array[Long], count: Int): Unit = {
    var i = 0
    while (i < count) {
      val place = readValue(column)
      val length = column.getInt()
      java.util.Arrays.fill(places, i, i + length, place)
      i += length
    }
  }

  private def readDictionary(column: ByteBuffer, places: Array[Long], count: Int): Unit = {
    val entries = new Array[Long](column.getInt())
    readPlain(column, entries, entries.length)
    val ids = column.position()
    var i = 0
    while (i < count) {
      places(i) = entries(column.getShort(ids + java.lang.Short.BYTES * i).toInt)
      i += 1
    }
  }

  /** Moves the values apart, from the last on, so that each null gets its row. */
  private def spread(places: Array[Long], rows: Int, nulls: Array[Int]): Unit = {
    var end = rows
    for (i <- nulls.indices.reverse) {
      val row = nulls(i)
      System.arraycopy(places, row - i, places, row + 1, end - row - 1)
      places(row) = Places.Null
      end = row
    }
  }

  private def unknownEncoding(id: Int) = new SluiceException(
    "configuration",
    None,
    s"This Spark has cached a column in an encoding that Sluice does not know ($id). " +
      "Set spark.sql.inMemoryColumnarStorage.enableVectorizedReader to false, and Spark reads it."
  )
}
