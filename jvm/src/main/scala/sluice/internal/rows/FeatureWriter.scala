package sluice.internal.rows

import java.time.LocalDate

import org.apache.spark.sql.catalyst.expressions.{SpecializedGetters, UnsafeArrayData, UnsafeMapData, UnsafeRow}
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.Platform

import sluice.SluiceException
import sluice.internal.wire
import sluice.internal.columns.{BatchWriter, ColumnWriter, GrowableBuffer}
import sluice.internal.frame.{Feature, FrameSpec, SparkTypes, ValueText}

/** Copies one column of the batch out of a row. Numbers, strings and their lists make no object. */
private[sluice] abstract class FeatureWriter {
  def write(row: UnsafeRow, out: ColumnWriter): Unit
}

private[sluice] object FeatureWriter {
  def all(spec: FrameSpec, ordinals: Array[Int]): Array[FeatureWriter] = spec.packed match {
    case Some(list) if list.valueType == wire.Type.Float32 => Array(new PackedFloats(ordinals))
    case Some(_) => Array(new PackedDoubles(ordinals))
    case None =>
      spec.features
        .zip(ordinals)
        .map { case (feature, ordinal) => new Single(ordinal, value(feature.dataType, feature)) }
        .toArray
  }

  def writeRow(writers: Array[FeatureWriter], row: UnsafeRow, batch: BatchWriter): Unit = {
    var i = 0
    while (i < writers.length) {
      writers(i).write(row, batch.column(i))
      i += 1
    }
  }

  /** Writes slot `i` of a row or an array, whose own bytes start at `offset` from `base`. Only what varies in size needs those. */
  private[rows] trait Value {
    def put(from: SpecializedGetters, base: AnyRef, offset: Long, i: Int, out: ColumnWriter): Unit
  }

  def value(dataType: DataType, feature: Feature): Value = dataType match {
    case SparkTypes.MlVector() => new MlVector
    case ArrayType(element, _) => new ListOf(value(element, feature), element)
    case StructType(members) => new StructOf(members.map(member => value(member.dataType, feature)))
    case MapType(key, entry, _) => new MapOf(value(key, feature), value(entry, feature))
    case BooleanType => (from, _, _, i, out) => out.putBoolean(from.getBoolean(i))
    case ByteType => (from, _, _, i, out) => out.putByte(from.getByte(i))
    case ShortType => (from, _, _, i, out) => out.putShort(from.getShort(i))
    case IntegerType => (from, _, _, i, out) => out.putInt(from.getInt(i))
    case LongType => (from, _, _, i, out) => out.putLong(from.getLong(i))
    case FloatType => (from, _, _, i, out) => out.putFloat(from.getFloat(i))
    case DoubleType => (from, _, _, i, out) => out.putDouble(from.getDouble(i))
    case DateType => (from, _, _, i, out) => out.putText(ValueText.date(LocalDate.ofEpochDay(from.getInt(i).toLong)))
    case TimestampType => (from, _, _, i, out) => out.putText(feature.timestampText(from.getLong(i)))
    case TimestampNTZType => (from, _, _, i, out) => out.putText(ValueText.wallClock(ValueText.inUtc(from.getLong(i))))
    case decimal: DecimalType =>
      (from, _, _, i, out) =>
        out.putText(ValueText.decimal(from.getDecimal(i, decimal.precision, decimal.scale).toJavaBigDecimal))
    case _ =>
      (from, base, offset, i, out) => {
        val slot = from.getLong(i)
        putPaddedText(base, offset + Places.start(slot), Places.size(slot), out)
      }
  }

  private def point(array: UnsafeArrayData, row: UnsafeRow, ordinal: Int): Unit = {
    val slot = row.getLong(ordinal)
    array.pointTo(row.getBaseObject, row.getBaseOffset + Places.start(slot), Places.size(slot))
  }

  /** Valid with `region.array` as the base, until the region's next claim. */
  def offsetOf(region: GrowableBuffer, position: Int): Long =
    (if (region.array == null) region.address else Platform.BYTE_ARRAY_OFFSET.toLong) + position

  def copy(base: AnyRef, offset: Long, bytes: Long, to: GrowableBuffer, position: Int): Unit =
    Platform.copyMemory(base, offset, to.array, offsetOf(to, position), bytes)

  // Spark pads a text to whole words.
  private def putPaddedText(base: AnyRef, offset: Long, bytes: Int, out: ColumnWriter): Unit = {
    val to = out.values
    val position = to.claimWords(bytes.toLong)
    if (bytes > GrowableBuffer.ShortBytes) copy(base, offset, bytes.toLong, to, position)
    else {
      val start = offsetOf(to, position)
      var done = 0
      while (done < bytes) {
        Platform.putLong(to.array, start + done, Platform.getLong(base, offset + done))
        done += 8
      }
    }
    out.endText()
  }

  // An array is its length, a bit for each null in whole words, and then its values.
  private def headerBytes(array: UnsafeArrayData): Int =
    UnsafeArrayData.calculateHeaderPortionInBytes(array.numElements)

  private def hasNulls(array: UnsafeArrayData): Boolean = {
    var bits = 0L
    var word = headerBytes(array) - 8
    while (word > 0) {
      bits |= Platform.getLong(array.getBaseObject, array.getBaseOffset + word)
      word -= 8
    }
    bits != 0
  }

  private def copyValues(array: UnsafeArrayData, valueBytes: Int, out: ColumnWriter): Unit = {
    val start = array.getBaseOffset + headerBytes(array)
    copy(array.getBaseObject, start, array.numElements.toLong * valueBytes, out.values, out.claim(array.numElements))
  }

  private def putFrom(row: UnsafeRow, i: Int, value: Value, out: ColumnWriter): Unit =
    if (row.isNullAt(i)) out.putNull() else value.put(row, row.getBaseObject, row.getBaseOffset, i, out)

  private def putAll(array: UnsafeArrayData, value: Value, out: ColumnWriter): Unit = {
    var i = 0
    while (i < array.numElements) {
      if (array.isNullAt(i)) out.putNull() else value.put(array, array.getBaseObject, array.getBaseOffset, i, out)
      i += 1
    }
  }

  private final class Single(ordinal: Int, value: Value) extends FeatureWriter {
    def write(row: UnsafeRow, out: ColumnWriter): Unit = putFrom(row, ordinal, value, out)
  }

  private final class ListOf(value: Value, element: DataType) extends Value {
    private val isNumber = element.isInstanceOf[NumericType] && !element.isInstanceOf[DecimalType]
    private val valueBytes = element.defaultSize
    private val array = new UnsafeArrayData

    def put(from: SpecializedGetters, base: AnyRef, offset: Long, i: Int, out: ColumnWriter): Unit = {
      val slot = from.getLong(i)
      array.pointTo(base, offset + Places.start(slot), Places.size(slot))
      if (isNumber && !hasNulls(array)) copyValues(array, valueBytes, out.items) else putAll(array, value, out.items)
      out.endList()
    }
  }

  private final class StructOf(members: Array[Value]) extends Value {
    private val row = new UnsafeRow(members.length)

    def put(from: SpecializedGetters, base: AnyRef, offset: Long, i: Int, out: ColumnWriter): Unit = {
      val slot = from.getLong(i)
      row.pointTo(base, offset + Places.start(slot), Places.size(slot))
      var member = 0
      while (member < members.length) {
        putFrom(row, member, members(member), out.children(member))
        member += 1
      }
      out.endStruct()
    }
  }

  private final class MapOf(key: Value, value: Value) extends Value {
    private val map = new UnsafeMapData

    def put(from: SpecializedGetters, base: AnyRef, offset: Long, i: Int, out: ColumnWriter): Unit = {
      val slot = from.getLong(i)
      map.pointTo(base, offset + Places.start(slot), Places.size(slot))
      putAll(map.keyArray, key, out.items.children(0))
      putAll(map.valueArray, value, out.items.children(1))
      (0 until map.numElements).foreach(_ => out.items.endStruct())
      out.endList()
    }
  }

  /** Spark stores a vector as `struct<type, size, indices, values>`, where type 1 is dense. */
  private final class MlVector extends Value {
    private val vector = new UnsafeRow(4)
    private val indices, values = new UnsafeArrayData

    def put(from: SpecializedGetters, base: AnyRef, offset: Long, i: Int, out: ColumnWriter): Unit = {
      val slot = from.getLong(i)
      vector.pointTo(base, offset + Places.start(slot), Places.size(slot))
      point(values, vector, 3)
      if (vector.getByte(0) == 1) copyValues(values, java.lang.Double.BYTES, out.items) else scatter(out.items)
      out.endList()
    }

    private def scatter(out: ColumnWriter): Unit = {
      point(indices, vector, 2)
      val size = vector.getInt(1)
      // A file or a Python worker can hand over a vector that no constructor has checked.
      if (size < 0 || indices.numElements != values.numElements) refuseMalformed()
      val start = offsetOf(out.values, out.claim(size))
      val base = out.values.array
      var i = 0
      while (i < size) {
        Platform.putDouble(base, start + 8L * i, 0)
        i += 1
      }
      i = 0
      while (i < indices.numElements) {
        val index = indices.getInt(i)
        if (index < 0 || index >= size) refuseMalformed()
        Platform.putDouble(base, start + 8L * index, values.getDouble(i))
        i += 1
      }
    }

    private def refuseMalformed(): Nothing =
      throw new SluiceException("invalid", None, "A sparse vector's indices do not fit its size. Build it again.")
  }

  private final class PackedFloats(ordinals: Array[Int]) extends FeatureWriter {
    def write(row: UnsafeRow, out: ColumnWriter): Unit = {
      val start = offsetOf(out.items.values, out.items.claim(ordinals.length))
      val base = out.items.values.array
      val anyNull = row.anyNull
      var i = 0
      while (i < ordinals.length) {
        val value = if (anyNull && row.isNullAt(ordinals(i))) Float.NaN else row.getFloat(ordinals(i))
        Platform.putFloat(base, start + 4L * i, value)
        i += 1
      }
      out.endList()
    }
  }

  private final class PackedDoubles(ordinals: Array[Int]) extends FeatureWriter {
    def write(row: UnsafeRow, out: ColumnWriter): Unit = {
      val start = offsetOf(out.items.values, out.items.claim(ordinals.length))
      val base = out.items.values.array
      var i = 0
      while (i < ordinals.length) {
        val value = if (row.isNullAt(ordinals(i))) Double.NaN else row.getDouble(ordinals(i))
        Platform.putDouble(base, start + 8L * i, value)
        i += 1
      }
      out.endList()
    }
  }
}
