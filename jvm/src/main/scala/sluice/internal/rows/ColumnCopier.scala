package sluice.internal.rows

import org.apache.spark.sql.execution.vectorized.{OnHeapColumnVector, WritableColumnVector}
import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.unsafe.types.UTF8String

import sluice.internal.columns.{ColumnWriter, Field}
import sluice.internal.frame.{Feature, FrameSpec, SparkTypes}

/** Copies one column of the request out of Spark's batch. Rows are measured before they are copied. */
private[sluice] abstract class ColumnCopier(val fixedBytes: Long) {
  protected final var batch: ColumnarBatch = _

  def begin(next: ColumnarBatch): Unit = batch = next

  /** Adds to `bytes` about what each row takes beyond `fixedBytes`. */
  def measure(first: Int, rows: Int, bytes: Array[Long]): Unit = ()

  def copy(first: Int, rows: Int, out: ColumnWriter): Unit
}

private[sluice] object ColumnCopier {
  val BlockRows = 1024
  val OffsetBytes = 4L
  // Of a date, a timestamp or a decimal.
  private val SpelledBytes = 32

  def takes(feature: Feature): Boolean = feature.field.isFlat && !SparkTypes.MlVector.unapply(feature.dataType)

  /** Throws a `LinkageError` if this Spark lacks what is used here beyond the public `ColumnVector`. */
  def checkLinkage(): Unit = {
    val column: WritableColumnVector = new OnHeapColumnVector(1, ArrayType(IntegerType))
    column.reserveDictionaryIds(1)
    val _ = (column.hasDictionary, column.getDictionaryIds.getInts(0, 1), column.arrayData)
    column.putArray(0, column.getArrayOffset(0), column.getArrayLength(0))
  }

  def all(spec: FrameSpec, ordinals: Array[Int]): Array[ColumnCopier] = spec.packed match {
    case Some(list) => Array(new Packed(ordinals, list))
    case None => spec.features.zip(ordinals).map { case (feature, ordinal) => single(feature, ordinal) }.toArray
  }

  def single(feature: Feature, ordinal: Int): ColumnCopier = feature.dataType match {
    case ArrayType(element, _) => new Lists(ordinal, element, feature)
    case _: StringType => new Texts(ordinal)
    case _ if ColumnWriter.isNumber(feature.field.valueType) => new Numbers(ordinal, feature.field)
    case scalar => new Scalars(ordinal, FeatureWriter.value(scalar, feature), feature.field)
  }

  private def usualBytes(field: Field): Long = ColumnWriter.valueBytes(field.valueType) match {
    case 0 => OffsetBytes + SpelledBytes
    case bytes => bytes.toLong
  }

  private final class Numbers(ordinal: Int, field: Field) extends ColumnCopier(usualBytes(field)) {
    def copy(first: Int, rows: Int, out: ColumnWriter): Unit =
      NumberVectors.append(batch.column(ordinal), first, rows, field.valueType, out)
  }

  private final class Packed(ordinals: Array[Int], list: Field)
      extends ColumnCopier(OffsetBytes + usualBytes(list) * ordinals.length) {
    def copy(first: Int, rows: Int, out: ColumnWriter): Unit = {
      val start = out.items.values.size
      var row = 0
      while (row < rows) {
        out.items.claim(ordinals.length)
        out.endList()
        row += 1
      }
      // The first column's values are native memory, which moves no more once all of the block is claimed.
      NumberVectors.interleave(
        ordinals.map(batch.column),
        first,
        rows,
        list.valueType,
        out.items.values.address + start
      )
    }
  }

  private final class Scalars(ordinal: Int, value: FeatureWriter.Value, field: Field)
      extends ColumnCopier(usualBytes(field)) {
    def copy(first: Int, rows: Int, out: ColumnWriter): Unit = {
      var i = 0
      while (i < rows) {
        val row = batch.getRow(first + i)
        if (row.isNullAt(ordinal)) out.putNull() else value.put(row, null, 0, ordinal, out)
        i += 1
      }
    }
  }

  private def putText(text: UTF8String, out: ColumnWriter): Unit = {
    FeatureWriter.copy(
      text.getBaseObject,
      text.getBaseOffset,
      text.numBytes.toLong,
      out.values,
      out.values.claim(text.numBytes.toLong)
    )
    out.endText()
  }

  private final class Texts(ordinal: Int) extends ColumnCopier(OffsetBytes) {
    private val measured = new Array[UTF8String](BlockRows)
    private val dictionary = new DictionaryTexts

    override def begin(next: ColumnarBatch): Unit = {
      super.begin(next)
      dictionary.begin(next.column(ordinal))
    }

    override def measure(first: Int, rows: Int, bytes: Array[Long]): Unit =
      if (dictionary.isUsed) dictionary.measure(first, rows, bytes)
      else {
        val column = batch.column(ordinal)
        val hasNull = column.hasNull
        var i = 0
        while (i < rows) {
          val text = if (hasNull && column.isNullAt(first + i)) null else column.getUTF8String(first + i)
          if (text != null) bytes(i) += text.numBytes
          measured(i) = text
          i += 1
        }
      }

    def copy(first: Int, rows: Int, out: ColumnWriter): Unit =
      if (dictionary.isUsed) dictionary.copy(rows, out)
      else {
        var i = 0
        while (i < rows) {
          if (measured(i) == null) out.putNull() else putText(measured(i), out)
          i += 1
        }
      }
  }

  private final class Lists(ordinal: Int, element: DataType, feature: Feature) extends ColumnCopier(OffsetBytes) {
    private val isText = element.isInstanceOf[StringType]
    private val valueType = feature.field.valueType
    private val itemBytes = if (isText) OffsetBytes else usualBytes(feature.field)
    private val value = FeatureWriter.value(element, feature)

    override def measure(first: Int, rows: Int, bytes: Array[Long]): Unit = {
      val column = batch.column(ordinal)
      for (i <- 0 until rows if !column.isNullAt(first + i)) {
        val list = column.getArray(first + i)
        bytes(i) += itemBytes * list.numElements
        if (isText) for (j <- 0 until list.numElements if !list.isNullAt(j)) bytes(i) += list.getUTF8String(j).numBytes
      }
    }

    def copy(first: Int, rows: Int, out: ColumnWriter): Unit =
      for (row <- first until first + rows) batch.column(ordinal) match {
        case column if column.isNullAt(row) => out.putNull()
        case column: WritableColumnVector if ColumnWriter.isNumber(valueType) =>
          NumberVectors.append(
            column.arrayData,
            column.getArrayOffset(row),
            column.getArrayLength(row),
            valueType,
            out.items
          )
          out.endList()
        case column =>
          val list = column.getArray(row)
          for (i <- 0 until list.numElements)
            if (list.isNullAt(i)) out.items.putNull()
            else if (isText) putText(list.getUTF8String(i), out.items)
            else value.put(list, null, 0, i, out.items)
          out.endList()
      }
  }
}
