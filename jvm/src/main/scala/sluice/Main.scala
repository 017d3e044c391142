package sluice

import sluice.internal.job.{Job, JobSession}

/** The ready job: `spark-submit sluice.jar --help`. */
object Main {
  def main(args: Array[String]): Unit = {
    val status =
      try Job.run(args.toList, JobSession.start, System.out, System.err)
      finally JobSession.stop()
    // A cluster manager takes any exit, even with 0, for a crash.
    if (status != 0) sys.exit(status)
  }
}
