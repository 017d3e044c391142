package sluice.benchmarks

import java.io.{ByteArrayOutputStream, OutputStream}
import java.nio.{ByteBuffer, ByteOrder}

import com.fasterxml.jackson.core._

import sluice.{Features, Score}

final case class Embedded(id: String, score: Array[Float])

/** A format of requests and replies, as the JVM rivals write and read it. */
sealed abstract class Wire[In, Out](id: In => String) extends Serializable {
  def isJson: Boolean
  def encode(batch: Seq[In]): Array[Byte]
  def decode(reply: Array[Byte], ids: Array[String]): Array[Out]

  def idsOf(batch: Iterable[In]): Array[String] = {
    val ids = new Array[String](batch.size)
    batch.iterator.map(id).copyToArray(ids)
    ids
  }
}

object Wire {
  object Raw extends Wire[Features, Score](_.id) {
    def isJson: Boolean = false

    def encode(batch: Seq[Features]): Array[Byte] = {
      val body = new Array[Byte](4 * batch.size * batch.head.vector.length)
      val values = floats(body)
      batch.foreach(row => values.put(row.vector))
      body
    }

    def decode(reply: Array[Byte], ids: Array[String]): Array[Score] = {
      require(reply.length == 4 * ids.length, s"${reply.length} bytes for ${ids.length} rows")
      val values = floats(reply)
      Array.tabulate(ids.length)(i => Score(ids(i), values.get(i)))
    }

    private def floats(bytes: Array[Byte]) = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer()
  }

  private lazy val jackson = new JsonFactoryBuilder()
    .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
    .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
    .build()

  /** A number in a flat object. */
  def member(name: String, reply: Array[Byte], length: Int): Float = {
    val in = jackson.createParser(reply, 0, length)
    try {
      in.nextToken()
      while (in.nextFieldName() != name) require(in.nextToken() != null, s"No $name")
      in.nextToken()
      in.getFloatValue
    } finally in.close()
  }

  /** Jackson's streaming calls, with no tree and no boxed number. */
  sealed abstract class Json[In, Out: scala.reflect.ClassTag](id: In => String, val rowBytes: Int)
      extends Wire[In, Out](id) {
    protected def write(row: In, out: JsonGenerator): Unit
    protected def read(id: String, in: JsonParser): Out

    def isJson: Boolean = true

    def encode(batch: Seq[In]): Array[Byte] = {
      val body = new ByteArrayOutputStream(rowBytes * batch.size)
      writeAll(batch, body)
      body.toByteArray
    }

    def writeAll(batch: Iterable[In], body: OutputStream): Unit = {
      val out = jackson.createGenerator(body)
      out.writeStartArray()
      batch.foreach { row =>
        out.writeStartArray()
        write(row, out)
        out.writeEndArray()
      }
      out.writeEndArray()
      out.close()
    }

    def decode(reply: Array[Byte], ids: Array[String]): Array[Out] = readAll(reply, reply.length, ids)

    def readAll(reply: Array[Byte], length: Int, ids: Array[String]): Array[Out] = {
      val in = jackson.createParser(reply, 0, length)
      require(in.nextToken() == JsonToken.START_ARRAY)
      val results = ids.map { id => in.nextToken(); read(id, in) }
      require(in.nextToken() == JsonToken.END_ARRAY, "More results than rows")
      in.close()
      results
    }
  }

  sealed abstract class JsonVectors[Out: scala.reflect.ClassTag] extends Json[Features, Out](_.id, 12 * Rows.Width) {
    protected def write(row: Features, out: JsonGenerator): Unit = {
      var i = 0
      while (i < row.vector.length) {
        out.writeNumber(row.vector(i))
        i += 1
      }
    }
  }

  object JsonMixed extends Json[Mixed, Score](_.id, 750) {
    protected def write(row: Mixed, out: JsonGenerator): Unit = {
      row.numbers.indices.foreach(i => out.writeNumber(row.numbers(i)))
      row.integers.indices.foreach(i => out.writeNumber(row.integers(i)))
      row.strings.indices.foreach(i => out.writeString(row.strings(i)))
    }

    protected def read(id: String, in: JsonParser): Score = Score(id, in.getFloatValue)
  }

  object JsonScores extends JsonVectors[Score] {
    protected def read(id: String, in: JsonParser): Score = Score(id, in.getFloatValue)
  }

  object JsonEmbeddings extends JsonVectors[Embedded] {
    protected def read(id: String, in: JsonParser): Embedded = {
      val values = new Array[Float](Rows.EmbeddingWidth)
      var i = 0
      while (in.nextToken() != JsonToken.END_ARRAY) {
        values(i) = in.getFloatValue
        i += 1
      }
      Embedded(id, values)
    }
  }
}
