package sluice.internal.rows

import java.util.Arrays

import org.apache.spark.sql.execution.vectorized.WritableColumnVector
import org.apache.spark.sql.vectorized.ColumnVector
import org.apache.spark.unsafe.Platform

import sluice.internal.columns.{ColumnWriter, GrowableBuffer}

/** Copies a column of texts that has a dictionary. Each entry is decoded once for each of Spark's batches, and a row
  * then makes no object.
  */
private[rows] final class DictionaryTexts {
  private var column: WritableColumnVector = _
  private val texts = new GrowableBuffer.OnHeap

  // By an entry's id, and for each row that was measured: its place in `texts`.
  private var entries = new Array[Long](16)
  private val places = new Array[Long](ColumnCopier.BlockRows)

  def isUsed: Boolean = column != null

  def begin(next: ColumnVector): Unit = {
    column = next match {
      case own: WritableColumnVector if own.hasDictionary => own
      case _ => null
    }
    texts.clear()
    Arrays.fill(entries, Places.Null)
  }

  def measure(first: Int, rows: Int, bytes: Array[Long]): Unit = {
    val ids = column.getDictionaryIds.getInts(first, rows)
    val hasNull = column.hasNull
    var i = 0
    while (i < rows) {
      if (hasNull && column.isNullAt(first + i)) places(i) = Places.Null
      else {
        val id = ids(i)
        if (id >= entries.length || entries(id) == Places.Null) decode(id, first + i)
        places(i) = entries(id)
        bytes(i) += Places.size(places(i))
      }
      i += 1
    }
  }

  private def decode(id: Int, row: Int): Unit = {
    val known = entries.length
    if (id >= known) {
      entries = Arrays.copyOf(entries, 2 * id)
      Arrays.fill(entries, known, entries.length, Places.Null)
    }
    val text = column.getUTF8String(row)
    val start = texts.claim(text.numBytes.toLong)
    text.writeToMemory(texts.array, Platform.BYTE_ARRAY_OFFSET.toLong + start)
    entries(id) = Places.of(start, text.numBytes)
  }

  /** The first of the rows that were measured last. */
  def copy(rows: Int, out: ColumnWriter): Unit = Places.putTexts(texts.array, places, 0, rows, out)
}
