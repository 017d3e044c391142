package sluice.internal.keyed

import java.nio.{ByteBuffer, ByteOrder}
import java.security.MessageDigest

import org.apache.spark.sql.catalyst.expressions.{SpecializedGetters, UnsafeArrayData, UnsafeRow}
import org.apache.spark.sql.catalyst.util.ArrayData
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.types.UTF8String

import sluice.internal.frame.{FrameSpec, SparkTypes}
import sluice.internal.protocol.Protocols

/** Hashes a row's features. The bytes are part of the stored format, so they are not those of Spark's own rows.
  *
  * @param ordinals
  *   of the features that are sent, and then of the others
  */
private[sluice] final class RowKeys(spec: FrameSpec, seed: Array[Byte], ordinals: Array[Int]) {
  private trait Writer { def put(from: SpecializedGetters, i: Int): Unit }

  private val sha256 = MessageDigest.getInstance("SHA-256")
  private val bytes = ByteBuffer.allocate(8192).order(ByteOrder.LITTLE_ENDIAN)
  private val features = (spec.features ++ spec.unsent).map(feature => nullable(feature.dataType)).toArray
  private val neededValues = spec.features.indices
    .filter(i => spec.settings.skipsNulls || spec.deployments.forall(_.features(i).field.required))
    .map(ordinals)
    .toArray
  private val groupedBy = Protocols.of(spec.settings).groupedBy(spec.features.map(_.field)).getOrElse(-1)

  /** Null where a null feature will keep the row from the model. */
  def of(row: UnsafeRow): Array[Byte] = {
    var i = 0
    while (i < neededValues.length && !row.isNullAt(neededValues(i))) i += 1
    if (i < neededValues.length) null else ofWhole(row)
  }

  /** Whatever its nulls. */
  def ofWhole(row: UnsafeRow): Array[Byte] = {
    val key = digest(row, 0, features.length)
    // Only rows with one value there can share a request, so they must stay side by side.
    if (groupedBy >= 0) System.arraycopy(digest(row, groupedBy, groupedBy + 1), 0, key, 0, 4)
    key
  }

  private def digest(row: UnsafeRow, from: Int, until: Int): Array[Byte] = {
    bytes.put(seed)
    var i = from
    while (i < until) {
      features(i).put(row, ordinals(i))
      i += 1
    }
    drain()
    sha256.digest()
  }

  private def drain(): Unit = {
    sha256.update(bytes.array, 0, bytes.position())
    bytes.position(0)
  }

  private def room(more: Int): ByteBuffer = {
    if (bytes.remaining < more) drain()
    bytes
  }

  // In pieces, so that a large value is not held twice.
  private def putMemory(base: AnyRef, offset: Long, length: Long): Unit = {
    var done = 0L
    while (done < length) {
      val piece = math.min(length - done, room(1).remaining.toLong)
      Platform.copyMemory(base, offset + done, bytes.array, Platform.BYTE_ARRAY_OFFSET.toLong + bytes.position(), piece)
      bytes.position(bytes.position() + piece.toInt)
      done += piece
    }
  }

  private def putFlag(flag: Boolean): Unit = room(1).put((if (flag) 1 else 0).toByte)

  private def putBytes(value: UTF8String): Unit = {
    room(4).putInt(value.numBytes)
    putMemory(value.getBaseObject, value.getBaseOffset, value.numBytes.toLong)
  }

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
        putBytes(
          UTF8String.fromString(from.getDecimal(i, decimal.precision, decimal.scale).toJavaBigDecimal.toPlainString)
        )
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
    // An unsafe row lays out a binary as it does a string, which it gives without a copy.
    case _ => (from, i) => putBytes(from.getUTF8String(i))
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
        val first = items.getBaseOffset + UnsafeArrayData.calculateHeaderPortionInBytes(count)
        putMemory(items.getBaseObject, first, count.toLong * width)
      }
    }
  }
}
