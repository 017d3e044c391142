package sluice.internal.keyed

import scala.collection.mutable

import org.apache.spark.sql.catalyst.InternalRow

import sluice.internal.cache.{Cache, KeyRange, ParquetFiles, TaskCache}
import sluice.internal.frame.FrameSpec
import sluice.internal.options.CacheOptions
import sluice.internal.routing.{Outcome, Ticket}

/** One task's view of the answers of a scorer and of its fallbacks. Keys are looked up in the order of their positions.
  *
  * An answer is stored however sure it is, and judged when it is read. So a new `minConfidence` sends no row to a step
  * that has answered it.
  */
private[keyed] final class StoredSteps(cache: Cache, spec: FrameSpec, range: KeyRange, sample: Array[Long]) {

  // Two fallbacks share a folder if they differ in nothing that changes an answer.
  private val stores = {
    val opened = mutable.Map.empty[String, TaskCache]
    (cache +: cache.fallbacks).map(own =>
      opened.getOrElseUpdate(own.answers.location, new TaskCache(own, range, sample))
    )
  }

  /** Whether some step must still be asked. */
  def lacks(key: Array[Byte]): Boolean = isOpen(answersTo(key))

  /** Gives the ticket its result, or else the answers that were not sure enough. */
  def lookUp(ticket: Ticket): Unit = {
    // The error comes first, since another DataFrame may have got an answer after this one showed its error.
    val error =
      Option(stores.head.errorOf(ticket.key)).map(row => Outcome.unpaid(null, Outcome.errorIn(row, TaskCache.Value)))
    ticket.stored = if (error.isEmpty) answersTo(ticket.key) else Map.empty
    ticket.result = error.orElse(ticket.stored.values.find(_.error == null)).orNull
    if (error.isEmpty && isOpen(ticket.stored)) {
      if (CacheOptions.sendsNothing(spec.settings)) ticket.result = Outcome.Missing
      else if (!stores.head.isSending) {
        stores.distinct.foreach(_.beginSending())
        lookUp(ticket)
      }
    }
  }

  def addAnswer(key: Array[Byte], step: Int, answer: Outcome): Unit =
    stores(step).addAnswer(key, InternalRow(answer.score), answer.confidence, answer.deployment)

  def addError(key: Array[Byte], result: Outcome): Unit = stores.head.addError(key, InternalRow(null, result.errorRow))

  def finish(): Unit = stores.distinct.foreach(_.finish())

  private def isOpen(found: Map[Int, Outcome]) = found.size < stores.size && found.values.forall(_.error != null)

  /** Up to the first that is sure enough. */
  private def answersTo(key: Array[Byte]): Map[Int, Outcome] =
    stores.indices.foldLeft(Map.empty[Int, Outcome]) { (found, step) =>
      val row = if (found.values.exists(_.error == null)) null else stores(step).answerTo(key)
      if (row == null) found else found + (step -> answerIn(row, step).judged(spec.minConfidenceOf(step)))
    }

  private def answerIn(stored: InternalRow, step: Int): Outcome = {
    val row = stores(step).copyOf(stored)
    def column(i: Int) = row.get(i, cache.answers.parquet.schema(i).dataType)
    Outcome
      .unpaid(column(TaskCache.Value), null, column(ParquetFiles.Confidence), column(ParquetFiles.Deployment))
      .copy(bytes = row.getSizeInBytes)
  }
}
