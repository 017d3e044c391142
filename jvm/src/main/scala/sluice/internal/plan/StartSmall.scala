package sluice.internal.plan

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.IntegerLiteral
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.rules.Rule

import sluice.internal.stream.PartitionScorer

/** Marks the scoring that a limit may cut short, where rows that were read ahead would be paid for and thrown away. */
private[sluice] object StartSmall extends Rule[LogicalPlan] {

  /** A notebook's table asks for one row more than it shows. */
  val MostPreviewRows = 10001

  def install(session: SparkSession): Unit = {
    val hooks = session.experimental
    hooks.synchronized {
      if (!hooks.extraOptimizations.contains(this)) hooks.extraOptimizations :+= this
    }
  }

  // `mapPartitions` must go on working on a Spark whose internals differ.
  def apply(plan: LogicalPlan): LogicalPlan =
    try if (plan.exists(isScoring)) mark(plan, None, isStreamed = true) else plan
    catch { case _: LinkageError => plan }

  private def isScoring(plan: LogicalPlan): Boolean = plan match {
    case node: MapPartitions => node.func.isInstanceOf[PartitionScorer[_, _]]
    case other => other.isInstanceOf[SluiceScore]
  }

  private def needsKeys(plan: LogicalPlan): Boolean = plan match {
    case node: SluiceScore => node.spec.needsKeys
    case _ => false
  }

  /** It clears marks too, since [[OptimizeScore]] may have moved the limit below the node meanwhile. */
  private def mark(plan: LogicalPlan, limit: Option[Int], isStreamed: Boolean): LogicalPlan = {
    def small = limit.exists(rows => plan.maxRowsPerPartition.forall(_ > rows))
    plan.mapChildren(input => mark(input, limitOnInput(plan, limit), streams(plan, input, isStreamed))) match {
      case node: SluiceScore =>
        node.copy(spec =
          node.spec
            .copy(startsSmall = small, isPreview = needsKeys(node) && isStreamed && limit.exists(_ <= MostPreviewRows))
        )
      case node: MapPartitions if isScoring(node) =>
        node.copy(func = node.func.asInstanceOf[PartitionScorer[Any, Any]].startingSmall(small))
      case other => other
    }
  }

  /** Whether the limit can stop this input early. A join reads all of it, unless its other side is broadcast. */
  private def streams(plan: LogicalPlan, input: LogicalPlan, isStreamed: Boolean): Boolean = plan match {
    case _: LocalLimit => true
    case join: Join if isStreamed && input.exists(needsKeys) =>
      val other = (if (input eq join.left) join.right else join.left).stats.sizeInBytes
      other <= conf.autoBroadcastJoinThreshold && other < input.stats.sizeInBytes
    case _ => isStreamed
  }

  /** The limit that may cut the node's inputs short, given the one on its own rows. */
  def limitOnInput(plan: LogicalPlan, limit: Option[Int]): Option[Int] = plan match {
    // All of these read their whole input, and so does a stream's limit.
    case _: Sort | _: Aggregate | _: Window | _: RebalancePartitions => None
    case moved: RepartitionOperation if moved.shuffle => None
    case LocalLimit(IntegerLiteral(rows), _) if !plan.isStreaming => Some(limit.fold(rows)(math.min(_, rows)))
    case _ => limit
  }
}
