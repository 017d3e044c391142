package org.apache.spark

/** It is in Spark's package because the tracker is private to that. */
object ShuffleLoss {

  /** Has a local Spark forget what some of a shuffle's tasks wrote. */
  def lose(shuffle: ShuffleDependency[_, _, _], isLost: Int => Boolean): Unit = {
    val tracker = SparkEnv.get.mapOutputTracker.asInstanceOf[MapOutputTrackerMaster]
    for (task <- shuffle.rdd.partitions.indices if isLost(task))
      tracker.unregisterMapOutput(shuffle.shuffleId, task, SparkEnv.get.blockManager.shuffleServerId)
  }
}
