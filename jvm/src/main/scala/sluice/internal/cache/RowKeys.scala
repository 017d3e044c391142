package sluice.internal.cache

import java.nio.{ByteBuffer, ByteOrder}
import java.nio.charset.StandardCharsets.US_ASCII
import java.security.MessageDigest

import org.apache.spark.sql.catalyst.expressions.{SpecializedGetters, UnsafeArrayData, UnsafeRow}
import org.apache.spark.sql.catalyst.util.ArrayData
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.Platform

import sluice.internal.frame.{FrameSpec, SparkTypes}
import sluice.internal.protocol.Protocols

/** Hashes a row's features. The bytes are part of the stored format, so they are not those of Spark's own rows. */
private[sluice] final class RowKeys(spec: FrameSpec, ordinals: Array[Int]) {
  private trait Writer { def put(from: SpecializedGetters, i: Int): Unit }

  private val sha256 = MessageDigest.getInstance("SHA-256")
  private val definition = Definition.digest(spec)
  private var bytes = ByteBuffer.allocate(256).order(ByteOrder.LITTLE_ENDIAN).put(definition)
  private val features = spec.features.map(feature => nullable(feature.dataType)).toArray
  private val neededValues = spec.features
    .zip(ordinals)
    .collect {
      case (feature, ordinal) if feature.field.required || spec.settings.skipsNulls => ordinal
    }
    .toArray
  private val groupedBy = Protocols.of(spec.settings).groupedBy(spec.features.map(_.field)).getOrElse(-1)

  /** Null where a null feature will keep the row from the model. */
  def of(row: UnsafeRow): Array[Byte] = {
    var i = 0
    while (i < neededValues.length && !row.isNullAt(neededValues(i))) i += 1
    if (i < neededValues.length) null else ofWhole(row)
  }

  private def ofWhole(row: UnsafeRow): Array[Byte] = {
    val key = digest(row, 0, features.length)
    // Only rows with one value there can share a request, so they must stay side by side.
    if (groupedBy >= 0) System.arraycopy(digest(row, groupedBy, groupedBy + 1), 0, key, 0, 4)
    key
  }

  private def digest(row: UnsafeRow, from: Int, until: Int): Array[Byte] = {
    bytes.position(definition.length)
    var i = from
    while (i < until) {
      features(i).put(row, ordinals(i))
      i += 1
    }
    sha256.update(bytes.array, 0, bytes.position())
    sha256.digest()
  }

  private def room(more: Int): ByteBuffer = {
    if (bytes.remaining < more) {
      val size = math.max(Math.addExact(bytes.position(), more), 2 * bytes.capacity)
      bytes = ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN).put(bytes.array, 0, bytes.position())
    }
    bytes
  }

  private def putFlag(flag: Boolean): Unit = room(1).put((if (flag) 1 else 0).toByte)

  private def putBytes(value: Array[Byte]): Unit = room(4 + value.length).putInt(value.length).put(value)

  private def nullable(dataType: DataType): Writer = {
    val present = value(dataType)
    (from, i) => {
      putFlag(!from.isNullAt(i))
      if (!from.isNullAt(i)) present.put(from, i)
    }
  }

  private def value(dataType: DataType): Writer = dataType match {
    case BooleanType => (from, i) => putFlag(from.getBoolean(i))
    case ByteType => (from, i) => room(1).put(from.getByte(i))
    case ShortType => (from, i) => room(2).putShort(from.getShort(i))
    case IntegerType | DateType => (from, i) => room(4).putInt(from.getInt(i))
    case LongType | TimestampType | TimestampNTZType => (from, i) => room(8).putLong(from.getLong(i))
    case FloatType => (from, i) => room(4).putFloat(from.getFloat(i))
    case DoubleType => (from, i) => room(8).putDouble(from.getDouble(i))
    case decimal: DecimalType =>
      (from, i) =>
        putBytes(from.getDecimal(i, decimal.precision, decimal.scale).toJavaBigDecimal.toPlainString.getBytes(US_ASCII))
    case ArrayType(element, _) =>
      val items = list(element)
      (from, i) => items(from.getArray(i))
    case MapType(key, entry, _) =>
      val (keys, values) = (list(key), list(entry))
      (from, i) => { keys(from.getMap(i).keyArray()); values(from.getMap(i).valueArray()) }
    case StructType(fields) =>
      val members = fields.map(field => nullable(field.dataType))
      (from, i) => {
        val struct = from.getStruct(i, members.length)
        members.indices.foreach(member => members(member).put(struct, member))
      }
    case SparkTypes.MlVector() => value(dataType.asInstanceOf[UserDefinedType[_]].sqlType)
    case _ => (from, i) => putBytes(from.getBinary(i))
  }

  private def list(element: DataType): ArrayData => Unit = {
    val item = nullable(element)
    val width = if (element == FloatType || element == DoubleType) element.defaultSize else 0
    data => {
      val items = data.asInstanceOf[UnsafeArrayData]
      val count = items.numElements
      var present = 0
      while (width > 0 && present < count && !items.isNullAt(present)) present += 1
      val isPacked = width > 0 && present == count
      room(4).putInt(count)
      putFlag(isPacked)
      if (!isPacked) (0 until count).foreach(item.put(items, _))
      else {
        val to = room(count * width)
        val first = items.getBaseOffset + UnsafeArrayData.calculateHeaderPortionInBytes(count)
        Platform.copyMemory(
          items.getBaseObject,
          first,
          to.array,
          Platform.BYTE_ARRAY_OFFSET.toLong + to.position(),
          count.toLong * width
        )
        to.position(to.position() + count * width)
      }
    }
  }
}

/** A key's first 15 hexadecimal digits, by which rows are shuffled and sorted. Keys may share one. */
private[sluice] object Position {

  /** The last bits, which order positions and never decide their range. */
  val BitsWithinRange = 28

  def of(key: Array[Byte]): Long = ByteBuffer.wrap(key).getLong >>> 4

  def bucket(position: Long): Int = (position >>> 56).toInt

  /** Which of so many equal ranges holds it. */
  def range(position: Long, ranges: Int): Int = ((position >>> BitsWithinRange) * ranges >>> 32).toInt

  /** For a row without a key: the middle of one of so many equal ranges, in the order of `rank`. */
  def inRange(range: Int, ranges: Int, rank: Long): Long =
    (((2L * range + 1) << 31) / ranges << BitsWithinRange) + math.min(rank, (1L << BitsWithinRange) - 1)
}
