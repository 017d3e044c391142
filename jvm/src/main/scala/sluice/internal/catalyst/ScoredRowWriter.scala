package sluice.internal.catalyst

import org.apache.spark.sql.catalyst.expressions.{UnsafeArrayData, UnsafeRow}
import org.apache.spark.sql.catalyst.expressions.codegen._
import org.apache.spark.sql.types.StructType
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.types.UTF8String

import sluice.ScoreError
import sluice.internal.wire
import sluice.internal.columns.{ColumnReader, ColumnWriter, Field, ScoredBatch}
import sluice.internal.frame.{FrameSpec, Output}

/** Joins a kept row with its score and its error. The row that it returns is overwritten by the next. */
private[catalyst] final class ScoredRowWriter(keptSchema: StructType, spec: FrameSpec) {
  private val addedSchema = spec.added("score")
  private val hasErrorColumn = spec.settings.keepsFailedRows
  private val joiner = GenerateUnsafeRowJoiner.create(keptSchema, addedSchema)
  private val kept = new UnsafeRow(keptSchema.length)
  private val added = new UnsafeRowWriter(addedSchema.length)
  private val errorStruct = new UnsafeRowWriter(added, Output.ErrorType.length)

  private val isStruct = spec.output.dataType.isInstanceOf[StructType]
  private val scoreParent = if (isStruct) new UnsafeRowWriter(added, spec.output.fields.size) else added
  private val outputs = spec.output.fields.map(new OutputWriter(_, scoreParent)).toArray

  def write(batch: ScoredBatch[KeptRows], row: Int): UnsafeRow = {
    added.reset()
    added.zeroOutNullBytes()
    if (!batch.hasScore(row)) added.setNullAt(0)
    else if (isStruct) writeStruct(batch, row)
    else outputs(0).write(batch.columns(0), row, 0)
    if (hasErrorColumn) writeError(batch.error(row))
    joiner.join(batch.kept.point(kept, row), added.getRow)
  }

  private def writeStruct(batch: ScoredBatch[KeptRows], row: Int): Unit = {
    val start = added.cursor
    scoreParent.resetRowWriter()
    var i = 0
    while (i < outputs.length) {
      outputs(i).write(batch.columns(i), row, i)
      i += 1
    }
    added.setOffsetAndSizeFromPreviousCursor(0, start)
  }

  private def writeError(error: ScoreError): Unit =
    if (error == null) added.setNullAt(1)
    else {
      val start = added.cursor
      errorStruct.resetRowWriter()
      errorStruct.write(0, UTF8String.fromString(error.kind))
      error.status.fold(errorStruct.setNullAt(1))(errorStruct.write(1, _))
      errorStruct.write(2, UTF8String.fromString(error.message))
      added.setOffsetAndSizeFromPreviousCursor(1, start)
    }
}

/** Writes one output of the reply into a field of `parent`. */
private final class OutputWriter(field: Field, parent: UnsafeRowWriter) {
  private val valueType = field.valueType
  private val valueBytes = ColumnWriter.valueBytes(valueType)
  private val isNumber = ColumnWriter.isNumber(valueType)
  private val array = new UnsafeArrayWriter(parent, if (valueBytes == 0) 8 else valueBytes)

  def write(column: ColumnReader, row: Int, ordinal: Int): Unit =
    if (!field.list) writeValue(column, row, parent, ordinal)
    else if (column.isNull(row)) parent.setNullAt(ordinal)
    else {
      val start = parent.cursor
      writeList(column.items, column.listStart(row), column.listStart(row + 1) - column.listStart(row))
      parent.setOffsetAndSizeFromPreviousCursor(ordinal, start)
    }

  private def writeList(column: ColumnReader, first: Int, length: Int): Unit = {
    val values = parent.cursor.toLong + UnsafeArrayData.calculateHeaderPortionInBytes(length)
    array.initialize(length)
    if (isNumber && !column.hasNulls) {
      val from = Platform.BYTE_ARRAY_OFFSET.toLong + column.valuesStart + first.toLong * valueBytes
      Platform.copyMemory(column.array, from, array.getBuffer, values, length.toLong * valueBytes)
    } else {
      var i = 0
      while (i < length) {
        writeValue(column, first + i, array, i)
        i += 1
      }
    }
  }

  private def writeValue(column: ColumnReader, i: Int, to: UnsafeWriter, slot: Int): Unit =
    if (column.isNull(i)) writeNull(to, slot)
    else
      valueType match {
        case wire.Type.Float64 => to.write(slot, column.getDouble(i))
        case wire.Type.Float32 => to.write(slot, column.getFloat(i))
        case wire.Type.Int64 => to.write(slot, column.getLong(i))
        case wire.Type.Int32 => to.write(slot, column.getInt(i))
        case wire.Type.Int16 => to.write(slot, column.getShort(i))
        case wire.Type.Int8 => to.write(slot, column.getByte(i))
        case wire.Type.Bool => to.write(slot, column.getBoolean(i))
        case _ => to.write(slot, column.array, column.textStart(i), column.textStart(i + 1) - column.textStart(i))
      }

  private def writeNull(to: UnsafeWriter, slot: Int): Unit = valueBytes match {
    case 1 => to.setNull1Bytes(slot)
    case 2 => to.setNull2Bytes(slot)
    case 4 => to.setNull4Bytes(slot)
    case _ => to.setNull8Bytes(slot)
  }
}
