package sluice.internal.frame

import org.apache.spark.rdd.RDD

import sluice.SluiceException

/** Scores a sample from an executor, whose network and credentials are the ones that a job will have. */
private[frame] object InOneTask {

  // A failure is returned, so that Spark neither tries the task again nor buries the message in its own.
  def apply[In, Out](onePartition: RDD[In])(score: Iterator[In] => Out): Out = {
    val outcome = onePartition.mapPartitions[Either[SluiceException, Out]] { own =>
      try Iterator(Right(score(own)))
      catch { case failure: SluiceException => Iterator(Left(failure)) }
    }
    outcome.collect().head.fold(failure => throw failure, identity)
  }
}
