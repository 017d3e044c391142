package sluice.internal.host

import java.nio.ByteBuffer
import java.nio.charset.StandardCharsets.UTF_8
import java.util.concurrent.atomic.AtomicLong

import scala.util.control.NonFatal

import org.apache.spark.SparkEnv

import sluice.internal.DriverRpc

/** Takes [[AnswerNews]] from executor to executor. A question is a byte that is 1 after an answer, and a topic. */
private[host] object AnswerRelay {
  private val Endpoint = "sluice-answers"

  /** Far more than run at once. A streaming query has new ones for ever. */
  private val MostTopics = 1000

  private final class Topics[T] extends java.util.LinkedHashMap[String, T](16, 0.75f, true) {
    override def removeEldestEntry(eldest: java.util.Map.Entry[String, T]): Boolean = size > MostTopics
    def of(topic: String)(first: => T): T = synchronized(computeIfAbsent(topic, _ => first))
  }

  private val news = new Topics[AnswerNews]

  // A failure is not kept, so the next question tries again.
  private lazy val driver = DriverRpc.connect(SparkEnv.get, Endpoint)

  /** On the driver. Only the first call in an application counts. */
  def serve(spark: SparkEnv): Unit = {
    val counts = new Topics[AtomicLong]
    def answer(question: Array[Byte]) = {
      val count = counts.of(new String(question.tail, UTF_8))(new AtomicLong).addAndGet(question.head.toLong)
      ByteBuffer.allocate(java.lang.Long.BYTES).putLong(count).array
    }
    try { DriverRpc.serve(spark, Endpoint, answer(_)); () }
    catch { case _: LinkageError | NonFatal(_) => () } // A vendor's Spark may have another RPC.
  }

  /** On an executor. */
  def newsOf(topic: String): AnswerNews = {
    def ask(wasAnswered: Boolean) =
      ByteBuffer.wrap(driver((if (wasAnswered) 1 else 0).toByte +: topic.getBytes(UTF_8))).getLong
    news.of(topic)(new AnswerNews(ask))
  }
}
