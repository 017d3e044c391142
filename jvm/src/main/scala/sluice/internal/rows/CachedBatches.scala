package sluice.internal.rows

import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.columnar.{DefaultCachedBatch, GenerateColumnAccessor}
import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}

import sluice.internal.CachedNumbers
import sluice.internal.frame.FrameSpec

/** Reads the blocks of a cached DataFrame. Spark offers those as columns only if the whole table is of numbers.
  *
  * @param layout
  *   has all of the cached columns as its input
  */
private[sluice] final class CachedBatches(batches: Iterator[DefaultCachedBatch], layout: RowLayout, spec: FrameSpec)
    extends ColumnBatches {
  import CachedBatches._

  private val ordinals = layout.featureOrdinals
  private val numberOrdinals = ordinals.distinct.filter(i => isNumber(layout.input(i).dataType))

  private val keptOrdinals = layout.keptOrdinals
  private val keptTypes = layout.kept.toArray.map(_.dataType).map {
    case custom: UserDefinedType[_] => custom.sqlType
    case other => other
  }
  private val keptRows = GenerateColumnAccessor.generate(keptTypes.toList)

  val copiers: Array[ColumnCopier] =
    if (spec.packed.nonEmpty) ColumnCopier.all(spec, ordinals)
    else
      spec.features.toArray.zip(ordinals).map { case (feature, ordinal) =>
        if (isNumber(feature.dataType)) ColumnCopier.single(feature, ordinal) else new CachedValues(feature, ordinal)
      }

  def hasNext: Boolean = batches.hasNext

  def next(): Int = {
    val batch = batches.next()
    val numbers = new Array[ColumnVector](layout.input.size)
    for (i <- numberOrdinals) numbers(i) = CachedNumbers.read(batch.buffers(i), layout.input(i).dataType, batch.numRows)
    val columns = new ColumnarBatch(numbers, batch.numRows)
    copiers.foreach {
      case values: CachedValues => values.begin(batch)
      case other => other.begin(columns)
    }
    keptRows.initialize(Iterator.single(batch), keptTypes, keptOrdinals)
    // This is what opens the batch.
    if (keptRows.hasNext) batch.numRows else 0
  }

  def kept(row: Int): UnsafeRow = keptRows.next().asInstanceOf[UnsafeRow]
}

private[sluice] object CachedBatches {
  def takes(dataType: DataType): Boolean = dataType match {
    case _: StringType | _: ArrayType => true
    case other => isNumber(other)
  }

  /** As the cache stores it. */
  private def isNumber(dataType: DataType): Boolean = dataType match {
    case BooleanType | ByteType | ShortType | IntegerType | LongType | FloatType | DoubleType => true
    case DateType | TimestampType | TimestampNTZType => true
    case _ => false
  }

  /** Throws a `LinkageError` if this Spark lacks what is used here. */
  def checkLinkage(): Unit = {
    val noNullsAndNotCompressed = new Array[Byte](2 * Integer.BYTES)
    CachedNumbers.read(noNullsAndNotCompressed, IntegerType, 0)
    val batch = DefaultCachedBatch(0, Array.empty, null)
    val _ = (batch.numRows, batch.buffers)
    GenerateColumnAccessor.generate(Nil).initialize(Iterator.single(batch), Array.empty, Array.empty)
  }
}
