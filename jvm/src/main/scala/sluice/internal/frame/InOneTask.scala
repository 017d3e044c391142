package sluice.internal.frame

import org.apache.spark.rdd.RDD

import sluice.SluiceException

/** Does some work on an executor, whose network and credentials are the ones that a job will have. */
private[sluice] object InOneTask {

  // A failure is returned, so that Spark neither tries the task again nor buries the message in its own. Like `Out`, it
  // must be of classes that any driver has.
  private type Outcome[Out] = Either[(String, Option[Int], String), Out]

  def apply[In, Out](onePartition: RDD[In])(work: Iterator[In] => Out): Out = {
    val outcome = onePartition.mapPartitions[Outcome[Out]](new TaskFunction((own: Iterator[In]) => tried(work(own))))
    outcome.collect().head match {
      case Left((kind, status, message)) => throw new SluiceException(kind, status, message)
      case Right(found) => found
    }
  }

  private def tried[Out](work: => Out): Iterator[Outcome[Out]] =
    try Iterator(Right(work))
    catch { case failure: SluiceException => Iterator(Left((failure.kind, failure.status, failure.getMessage))) }
}
