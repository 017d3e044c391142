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
  import DictionaryTexts._

  private var column: WritableColumnVector = _
  private val texts = new GrowableBuffer.OnHeap

  // By an entry's id, and for each row that was measured: its start in `texts` in the upper half, and its size.
  private var entries = new Array[Long](16)
  private val places = new Array[Long](ColumnCopier.BlockRows)

  def isUsed: Boolean = column != null

  def begin(next: ColumnVector): Unit = {
    column = next match {
      case own: WritableColumnVector if own.hasDictionary => own
      case _ => null
    }
    texts.clear()
    Arrays.fill(entries, Absent)
  }

  def measure(first: Int, rows: Int, bytes: Array[Long]): Unit = {
    val ids = column.getDictionaryIds.getInts(first, rows)
    val hasNull = column.hasNull
    var i = 0
    while (i < rows) {
      if (hasNull && column.isNullAt(first + i)) places(i) = Absent
      else {
        val id = ids(i)
        if (id >= entries.length || entries(id) == Absent) decode(id, first + i)
        places(i) = entries(id)
        bytes(i) += places(i).toInt
      }
      i += 1
    }
  }

  private def decode(id: Int, row: Int): Unit = {
    val known = entries.length
    if (id >= known) {
      entries = Arrays.copyOf(entries, 2 * id)
      Arrays.fill(entries, known, entries.length, Absent)
    }
    val text = column.getUTF8String(row)
    val start = texts.claimWords(text.numBytes)
    text.writeToMemory(texts.array, Platform.BYTE_ARRAY_OFFSET.toLong + start)
    entries(id) = start.toLong << 32 | text.numBytes
  }

  /** The first of the rows that were measured last. */
  def copy(rows: Int, out: ColumnWriter): Unit = {
    var i = 0
    while (i < rows) {
      val place = places(i)
      if (place == Absent) out.putNull()
      else FeatureWriter.putPaddedText(texts.array, Platform.BYTE_ARRAY_OFFSET + (place >> 32), place.toInt, out)
      i += 1
    }
  }
}

private object DictionaryTexts {
  private val Absent = -1L
}
