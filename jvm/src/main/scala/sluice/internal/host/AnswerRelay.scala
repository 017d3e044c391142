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

  private val news = new RecentlyUsed[AnswerNews](MostTopics)

  // A failure is not kept, so the next question tries again.
  private lazy val driver = DriverRpc.connect(SparkEnv.get, Endpoint)

  /** On the driver. Only the first call in an application counts. */
  def serve(spark: SparkEnv): Unit = {
    val counts = new RecentlyUsed[AtomicLong](MostTopics)
    def answer(question: Array[Byte]) = {
      val count = counts(new String(question.tail, UTF_8))(new AtomicLong).addAndGet(question.head.toLong)
      ByteBuffer.allocate(java.lang.Long.BYTES).putLong(count).array
    }
    try { DriverRpc.serve(spark, Endpoint, answer(_)); () }
    catch { case _: LinkageError | NonFatal(_) => () } // A vendor's Spark may have another RPC.
  }

  /** On an executor. */
  def newsOf(topic: String): AnswerNews = {
    def ask(wasAnswered: Boolean) =
      ByteBuffer.wrap(driver((if (wasAnswered) 1 else 0).toByte +: topic.getBytes(UTF_8))).getLong
    news(topic)(new AnswerNews(ask))
  }
}
