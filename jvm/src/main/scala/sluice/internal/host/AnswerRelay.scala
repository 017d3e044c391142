package sluice.internal.host

import java.nio.charset.StandardCharsets.UTF_8
import java.util.concurrent.atomic.AtomicReference

import scala.util.control.NonFatal

import org.apache.spark.SparkEnv

import sluice.internal.DriverRpc

/** Takes [[AnswerNews]] from executor to executor. A question is its own [[Answers]] and a topic. */
private[host] object AnswerRelay {
  private val Endpoint = "sluice-answers"

  /** Far more than run at once. A streaming query has new ones for ever. */
  private val MostTopics = 1000

  private val news = new RecentlyUsed[AnswerNews](MostTopics)

  // A failure is not kept, so the next question tries again.
  private lazy val driver = DriverRpc.connect(SparkEnv.get, Endpoint)

  /** On the driver. Only the first call in an application counts. */
  def serve(spark: SparkEnv): Unit = {
    val sums = new RecentlyUsed[AtomicReference[Answers]](MostTopics)
    def answer(question: Array[Byte]) = {
      val sum = sums(new String(question.drop(Answers.Bytes), UTF_8))(new AtomicReference(Answers.Empty))
      sum.accumulateAndGet(Answers.read(question), _ + _).bytes
    }
    try { DriverRpc.serve(spark, Endpoint, answer(_)); () }
    catch { case _: LinkageError | NonFatal(_) => () } // A vendor's Spark may have another RPC.
  }

  /** On an executor. */
  def newsOf(topic: String): AnswerNews =
    news(topic)(new AnswerNews(own => Answers.read(driver(own.bytes ++ topic.getBytes(UTF_8)))))
}
