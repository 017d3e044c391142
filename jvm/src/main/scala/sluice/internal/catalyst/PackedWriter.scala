package sluice.internal.catalyst

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.unsafe.Platform

import sluice.internal.ColumnWriter

/** Copies float or double columns of any kind of row into one list, with NaN for a null. */
private[catalyst] final class PackedWriter(ordinals: Array[Int], isFloat: Boolean) {
  def write(row: InternalRow, out: ColumnWriter): Unit = {
    // The first column's values are native memory, which may move in a claim.
    val start = out.claim(ordinals.length)
    if (isFloat) copyFloats(row, out.values.address + start) else copyDoubles(row, out.values.address + start)
    out.endList()
  }

  private def copyFloats(row: InternalRow, address: Long): Unit = {
    var i = 0
    while (i < ordinals.length) {
      Platform.putFloat(null, address + 4L * i, if (row.isNullAt(ordinals(i))) Float.NaN else row.getFloat(ordinals(i)))
      i += 1
    }
  }

  private def copyDoubles(row: InternalRow, address: Long): Unit = {
    var i = 0
    while (i < ordinals.length) {
      val value = if (row.isNullAt(ordinals(i))) Double.NaN else row.getDouble(ordinals(i))
      Platform.putDouble(null, address + 8L * i, value)
      i += 1
    }
  }
}
