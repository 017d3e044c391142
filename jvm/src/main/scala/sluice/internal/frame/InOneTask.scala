package sluice.internal.frame

import org.apache.spark.sql.{DataFrame, Row}

import sluice.SluiceException

/** Scores a sample from an executor, whose network and credentials are the ones that a job will have. */
private[frame] object InOneTask {

  // A failure is returned, so that Spark neither tries the task again nor buries the message in its own.
  def apply[A](rows: DataFrame, sample: Vector[Row])(score: Vector[Row] => A): A = {
    val outcome = rows.sparkSession.sparkContext.parallelize(Seq(sample), 1).map[Either[SluiceException, A]] { own =>
      try Right(score(own))
      catch { case failure: SluiceException => Left(failure) }
    }
    outcome.collect().head.fold(failure => throw failure, identity)
  }
}
