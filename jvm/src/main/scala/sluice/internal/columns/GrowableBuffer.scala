package sluice.internal.columns

import java.nio.{ByteBuffer, ByteOrder, FloatBuffer}

import sluice.SluiceException
import sluice.internal.Native

/** Growing little-endian bytes. `buffer` may change with each `claim`, so read it afterwards. */
private[sluice] sealed abstract class GrowableBuffer {
  private var current: ByteBuffer = GrowableBuffer.Empty
  private var floatView: FloatBuffer = _
  private var heapBytes: Array[Byte] = _
  private var used, room = 0

  final def buffer: ByteBuffer = current
  final def size: Int = used

  /** Appends `bytes` unwritten bytes, and gives the position of the first. */
  final def claim(bytes: Long): Int = {
    val at = used
    if (bytes > room - at) grow(at + bytes)
    used = at + bytes.toInt
    at
  }

  /** As `claim`, with room to write `ShortBytes` from any of the positions. */
  final def claimWords(bytes: Long): Int = {
    val at = claim(bytes + GrowableBuffer.ShortBytes)
    used -= GrowableBuffer.ShortBytes
    at
  }

  final def put(values: Array[Int], count: Int): Unit = {
    val at = claim(4L * count)
    current.position(at)
    current.asIntBuffer().put(values, 0, count)
    ()
  }

  final def put(bytes: Array[Byte], from: Int, length: Int): Unit = {
    val at = claim(length.toLong)
    current.position(at)
    current.put(bytes, from, length)
    ()
  }

  /** It must hold nothing but floats. */
  final def put(values: Array[Float]): Unit = {
    val at = claim(4L * values.length)
    if (floatView == null) floatView = { current.position(0); current.asFloatBuffer() }
    floatView.position(at >> 2)
    floatView.put(values)
    ()
  }

  /** For raw copies: the array that holds the bytes, or null if they are native. */
  final def array: Array[Byte] = heapBytes

  /** For raw copies: the address of position 0 where `array` is null. */
  def address: Long

  def clear(): Unit

  protected def larger(capacity: Int): ByteBuffer

  protected final def restart(buffer: ByteBuffer): Unit = {
    used = 0
    replace(buffer)
  }

  private def replace(buffer: ByteBuffer): Unit = if (buffer ne current) {
    current = buffer
    room = buffer.capacity
    heapBytes = if (this.isInstanceOf[GrowableBuffer.OnHeap]) buffer.array else null
    floatView = null
  }

  private def grow(needed: Long): Unit = {
    if (needed > GrowableBuffer.MaxBytes)
      throw new SluiceException("invalid", None, "A row's features take more than 1 GiB. Send less for each row.")
    val capacity = math.min(math.max(needed, 2L * current.capacity), GrowableBuffer.MaxBytes)
    replace(larger(capacity.toInt).order(ByteOrder.LITTLE_ENDIAN))
  }
}

private[internal] object GrowableBuffer {

  /** So many are moved as whole words in less time than a call to copy takes. */
  final val ShortBytes = 32

  private val MaxBytes = 1L << 30
  // The first rows of a stream may say little of the rest.
  private val MostGuessed = 1 << 19
  private val PaddingBytes = 64

  // Each has position 0 for ever, so sharing it is safe.
  private val Empty = ByteBuffer.allocate(0)

  final class OnHeap extends GrowableBuffer {
    restart(ByteBuffer.allocate(0))

    def address: Long = 0
    def clear(): Unit = restart(buffer)
    protected def larger(capacity: Int): ByteBuffer = ByteBuffer.wrap(java.util.Arrays.copyOf(array, capacity))
  }

  /** Native memory, which the engine takes back with each batch and sends from. */
  final class Lent(stream: Long) extends GrowableBuffer {
    private var expectedSize = 0
    private var knownAddress = 0L

    def address: Long = {
      if (knownAddress == 0 && buffer.isDirect) knownAddress = Native.address(buffer)
      knownAddress
    }

    def clear(): Unit = {
      expectedSize = size
      knownAddress = 0
      restart(Empty)
    }

    /** The next batch has this many times the last one's rows. Growing would copy it, and leave it half empty. */
    def expect(times: Double): Unit =
      expectedSize = math.min(times * expectedSize + PaddingBytes, math.max(expectedSize, MostGuessed).toDouble).toInt

    protected def larger(capacity: Int): ByteBuffer = {
      knownAddress = 0
      Native.lend(stream, math.max(capacity, expectedSize), size)
    }
  }
}
