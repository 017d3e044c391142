package sluice.internal.frame

import java.nio.charset.StandardCharsets.UTF_8
import java.time.{LocalDate, LocalDateTime}

import scala.collection.mutable.ArrayBuffer

import org.apache.spark.{ml, mllib}
import org.apache.spark.sql.Row
import org.apache.spark.sql.types._

import sluice.internal.wire
import sluice.internal.columns.{BatchWriter, ColumnWriter}
import sluice.internal.stream.Feed

/** A batch's rows without their features, and the index of the first. */
private[frame] final class HeldRows(val first: Long) {
  val rows: ArrayBuffer[Array[Any]] = ArrayBuffer.empty
}

/** Feeds rows that hold the `kept` columns and then [[ScoringInput.rowColumns]]. */
private[frame] final class RowFeed(rows: Iterator[Row], kept: StructType, spec: FrameSpec) extends Feed[HeldRows] {
  private val writers = spec.features.map(feature => RowFeed.writer(feature.dataType, feature)).toArray
  private var read = 0L

  def hasNext: Boolean = rows.hasNext

  def fill(batch: BatchWriter): HeldRows = {
    val held = new HeldRows(read)
    var more = true
    while (more) {
      val row = rows.next()
      if (spec.packed.isEmpty) writers.indices.foreach(i => writers(i)(batch.column(i), row.get(kept.length + i)))
      else pack(row, batch.column(0))
      val values = Array.tabulate[Any](kept.length)(row.get)
      held.rows += values
      read += 1
      more = batch.endRow(math.min(values.iterator.map(RowFeed.heapBytes).sum, Int.MaxValue).toInt) && rows.hasNext
    }
    held
  }

  def describe(held: HeldRows, row: Int): String =
    RowNames.describe(held.first + row, RowNames.idColumn(kept, spec).map(i => kept(i).name -> held.rows(row)(i)))

  private def pack(row: Row, out: ColumnWriter): Unit = {
    val isFloat = spec.packed.get.valueType == wire.Type.Float32
    (kept.length until row.length).foreach { i =>
      if (isFloat) out.items.putFloat(if (row.isNullAt(i)) Float.NaN else row.getFloat(i))
      else out.items.putDouble(if (row.isNullAt(i)) Double.NaN else row.getDouble(i))
    }
    out.endList()
  }
}

private[frame] object RowFeed {
  private type Writer = (ColumnWriter, Any) => Unit
  private val ObjectBytes = 24L

  private def writer(dataType: DataType, feature: Feature): Writer = {
    val parts = SparkTypes.partsOf(dataType).map(writer(_, feature)).toArray
    val write: Writer = dataType match {
      case SparkTypes.MlVector() =>
        (out, vector) =>
          vectorValues(vector).foreach(out.items.putDouble)
          out.endList()
      case _: ArrayType =>
        (out, list) =>
          list.asInstanceOf[Iterable[Any]].foreach(parts(0)(out.items, _))
          out.endList()
      case _: StructType =>
        (out, row) =>
          parts.indices.foreach(i => parts(i)(out.children(i), row.asInstanceOf[Row].get(i)))
          out.endStruct()
      case _: MapType =>
        (out, map) =>
          map.asInstanceOf[Iterable[(Any, Any)]].foreach { case (key, value) =>
            parts(0)(out.items.children(0), key)
            parts(1)(out.items.children(1), value)
            out.items.endStruct()
          }
          out.endList()
      case TimestampType => (out, micros) => out.putText(feature.timestampText(micros.asInstanceOf[Long]))
      case _ => putScalar
    }
    (out, value) => if (value == null) out.putNull() else write(out, value)
  }

  private def vectorValues(vector: Any): Array[Double] = vector match {
    case current: ml.linalg.Vector => current.toArray
    case older => older.asInstanceOf[mllib.linalg.Vector].toArray
  }

  private def putScalar(out: ColumnWriter, value: Any): Unit =
    value match {
      case v: Array[Byte] => out.putText(v)
      case v: Float => out.putFloat(v)
      case v: Double => out.putDouble(v)
      case v: Long => out.putLong(v)
      case v: Int => out.putInt(v)
      case v: Short => out.putShort(v)
      case v: Byte => out.putByte(v)
      case v: Boolean => out.putBoolean(v)
      case v: java.math.BigDecimal => out.putText(ValueText.decimal(v))
      case v: java.sql.Date => out.putText(ValueText.date(v.toLocalDate))
      case v: LocalDate => out.putText(ValueText.date(v))
      case v: LocalDateTime => out.putText(ValueText.wallClock(v))
      case text => out.putText(text.asInstanceOf[String].getBytes(UTF_8))
    }

  /** An estimate, for the memory bound. */
  private def heapBytes(value: Any): Long = ObjectBytes + (value match {
    case text: String => ObjectBytes + 2L * text.length
    case bytes: Array[Byte] => bytes.length.toLong
    case values: Iterable[_] => values.iterator.map(heapBytes).sum
    case (key, entry) => heapBytes(key) + heapBytes(entry)
    case row: Row => heapBytes(row.toSeq)
    case vector: ml.linalg.Vector => 12L * vector.numActives
    case vector: mllib.linalg.Vector => 12L * vector.numActives
    case _ => 0L
  })
}
