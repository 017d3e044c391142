package sluice.internal.catalyst

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.execution._

/** Finds where a child's values lie before Spark makes a wide row of them, which costs more than all of our work. */
private[catalyst] object Sources {

  /** The plan whose batches `rows` does no more than turn into rows. */
  def batchesBehind(rows: SparkPlan): Option[SparkPlan] =
    Some(behindSelections(rows)).collect { case conversion: ColumnarToRowExec => conversion.child }

  /** A scan of more than `spark.sql.codegen.maxFields` columns hands out no batches, but its reader's rows are views of
    * them. Only the scan's own `execute` waits for its subqueries.
    */
  def scanBehind(rows: SparkPlan): Option[FileSourceScanExec] = Some(behindSelections(rows)).collect {
    case scan: FileSourceScanExec if !scan.supportsColumnar && scan.subqueries.isEmpty => scan
  }

  def readerRows(scan: FileSourceScanExec): RDD[InternalRow] = {
    val counted = scan.longMetric("numOutputRows")
    scan.inputRDDs().head.map { row =>
      counted += 1
      row
    }
  }

  private def behindSelections(plan: SparkPlan): SparkPlan = plan match {
    case stage: WholeStageCodegenExec => behindSelections(stage.child)
    case project: ProjectExec if project.projectList.forall(_.isInstanceOf[Attribute]) => behindSelections(project.child)
    case other => other
  }
}
