package sluice.internal.frame

import org.apache.spark.rdd.RDD

import sluice.SluiceException

/** Scores a sample from an executor, whose network and credentials are the ones that a job will have. */
private[frame] object InOneTask {

  // A failure is returned, so that Spark neither tries the task again nor buries the message in its own. Like `Out`, it
  // must be of classes that any driver has.
  def apply[In, Out](onePartition: RDD[In])(score: Iterator[In] => Out): Out = {
    val outcome = onePartition.mapPartitions[Either[(String, Option[Int], String), Out]] { own =>
      try Iterator(Right(score(own)))
      catch { case failure: SluiceException => Iterator(Left((failure.kind, failure.status, failure.getMessage))) }
    }
    outcome.collect().head match {
      case Left((kind, status, message)) => throw new SluiceException(kind, status, message)
      case Right(found) => found
    }
  }
}
