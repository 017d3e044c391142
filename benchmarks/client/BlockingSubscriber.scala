package sluice.benchmarks

import java.util.concurrent.LinkedBlockingQueue

import scala.util.{Failure, Success, Try}

import org.reactivestreams.{Subscriber, Subscription}

/** The end of the rival's stream: an iterator that blocks, and keeps `demand` elements requested ahead. */
final class BlockingSubscriber[T](demand: Int) extends Subscriber[T] with Iterator[T] {
  private val signals = new LinkedBlockingQueue[Try[Option[T]]]
  @volatile private var subscription: Subscription = _
  private var upcoming: Try[Option[T]] = _
  private var consumed = 0

  def onSubscribe(started: Subscription): Unit = {
    subscription = started
    started.request(demand.toLong)
  }
  def onNext(element: T): Unit = signals.put(Success(Some(element)))
  def onError(error: Throwable): Unit = signals.put(Failure(error))
  def onComplete(): Unit = signals.put(Success(None))

  def hasNext: Boolean = {
    if (upcoming == null) upcoming = signals.take()
    upcoming.get.isDefined
  }

  def next(): T = {
    if (!hasNext) throw new NoSuchElementException
    val element = upcoming.get.get
    upcoming = null
    // Each request is a message to an actor, so demand is renewed in bulk.
    consumed += 1
    if (2 * consumed >= demand) {
      subscription.request(consumed.toLong)
      consumed = 0
    }
    element
  }
}
