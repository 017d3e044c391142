package sluice.benchmarks

import java.io.ByteArrayOutputStream
import java.nio.{ByteBuffer, ByteOrder}

import com.fasterxml.jackson.core.{JsonFactoryBuilder, JsonParser, JsonToken, StreamReadFeature, StreamWriteFeature}

import sluice.{Features, Score}

final case class Embedded(id: String, score: Array[Float])

/** A format of requests and replies, as the JVM rivals write and read it. */
sealed trait Wire[Out] extends Serializable {
  def isJson: Boolean
  def encode(batch: Seq[Features]): Array[Byte]
  def decode(reply: Array[Byte], ids: Array[String]): Array[Out]
}

object Wire {
  def idsOf(batch: Seq[Features]): Array[String] = {
    val ids = new Array[String](batch.size)
    batch.iterator.map(_.id).copyToArray(ids)
    ids
  }

  object Raw extends Wire[Score] {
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

  /** Jackson's streaming calls, with no tree and no boxed number. */
  sealed abstract class Json[Out: scala.reflect.ClassTag] extends Wire[Out] {
    protected def read(id: String, in: JsonParser): Out

    def isJson: Boolean = true

    def encode(batch: Seq[Features]): Array[Byte] = {
      val body = new ByteArrayOutputStream(12 * batch.size * batch.head.vector.length)
      val out = jackson.createGenerator(body)
      out.writeStartArray()
      batch.foreach { row =>
        out.writeStartArray()
        var i = 0
        while (i < row.vector.length) {
          out.writeNumber(row.vector(i))
          i += 1
        }
        out.writeEndArray()
      }
      out.writeEndArray()
      out.close()
      body.toByteArray
    }

    def decode(reply: Array[Byte], ids: Array[String]): Array[Out] = {
      val in = jackson.createParser(reply)
      require(in.nextToken() == JsonToken.START_ARRAY)
      val results = ids.map { id => in.nextToken(); read(id, in) }
      require(in.nextToken() == JsonToken.END_ARRAY, "More results than rows")
      in.close()
      results
    }
  }

  object JsonScores extends Json[Score] {
    protected def read(id: String, in: JsonParser): Score = Score(id, in.getFloatValue)
  }

  object JsonEmbeddings extends Json[Embedded] {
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
