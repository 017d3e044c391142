package sluice.benchmarks

import java.nio.{ByteBuffer, ByteOrder}

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.hash.Murmur3_x86_32

import sluice.{Features, Score}

/** A route's own cost: rows are produced, copied to native memory and consumed, and nothing is sent. */
object Floor {
  def objects(batchSize: Int)(rows: Iterator[Features]): Iterator[Score] = new Iterator[Score] {
    private val values =
      ByteBuffer.allocateDirect(4 * Rows.Width * batchSize).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer()
    private val ids = new Array[String](batchSize)
    private var held, at = 0

    def hasNext: Boolean = at < held || rows.hasNext

    def next(): Score = {
      if (at == held) fill()
      at += 1
      Score(ids(at - 1), values.get(at))
    }

    private def fill(): Unit = {
      values.clear()
      held = 0
      at = 0
      while (held < batchSize && rows.hasNext) {
        val row = rows.next()
        ids(held) = row.id
        values.put(row.vector)
        held += 1
      }
    }
  }

  /** Gives a count and a checksum, as the other contenders do. */
  def internalRows(table: DataFrame, batchSize: Int): RDD[Totals] = {
    val rowBytes = 4L * Rows.Width
    val header = UnsafeArrayData.calculateHeaderPortionInBytes(Rows.Width)
    table.select("id", "vector").queryExecution.toRdd.mapPartitions { rows =>
      val buffer = Platform.allocateMemory(rowBytes * batchSize)
      var count, sum = 0L
      var slot = 0
      while (rows.hasNext) {
        val row = rows.next()
        val (id, vector) = (row.getUTF8String(0), row.getArray(1).asInstanceOf[UnsafeArrayData])
        Platform.copyMemory(
          vector.getBaseObject,
          vector.getBaseOffset + header,
          null,
          buffer + slot * rowBytes,
          rowBytes
        )
        slot = if (slot + 1 == batchSize) 0 else slot + 1
        sum += Murmur3_x86_32.hashInt(slot, id.hashCode)
        count += 1
      }
      Platform.freeMemory(buffer)
      Iterator(Totals(count, sum))
    }
  }
}
