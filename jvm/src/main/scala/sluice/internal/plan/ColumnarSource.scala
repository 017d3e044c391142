package sluice.internal.plan

import scala.reflect.ClassTag
import scala.util.Try

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.TableCacheQueryStageExec
import org.apache.spark.sql.execution.columnar.{DefaultCachedBatch, DefaultCachedBatchSerializer, InMemoryTableScanExec}
import org.apache.spark.sql.execution.metric.SQLMetrics
import org.apache.spark.sql.vectorized.ColumnarBatch

import sluice.internal.frame.TaskFunction
import sluice.internal.rows.CachedBatches

/** A child's values before Spark makes a wide row of them, which costs more than all of our own work. */
private[plan] final class ColumnarSource(val columns: Seq[Attribute], val score: ScoreTask => RDD[InternalRow])

private[plan] object ColumnarSource {
  def behind(rows: SparkPlan, features: Seq[Attribute]): Option[ColumnarSource] = rows match {
    case stage: WholeStageCodegenExec => behind(stage.child, features)
    case adapter: InputAdapter => behind(adapter.child, features)
    case project: ProjectExec if project.projectList.forall(_.isInstanceOf[Attribute]) =>
      behind(project.child, features)
    case conversion: ColumnarToRowExec => Some(scanned(conversion.output, conversion.child.executeColumnar()))
    case stage: TableCacheQueryStageExec => behind(stage.plan, features)
    case scan: InMemoryTableScanExec if isPlain(scan) && features.forall(one => CachedBatches.takes(one.dataType)) =>
      Some(cached(scan))
    // It offers both, so no conversion stands above it.
    case leaf: LeafExecNode if leaf.supportsColumnar => Some(scanned(leaf.output, leaf.executeColumnar()))
    case scan: FileSourceScanExec if isPlain(scan) =>
      for (twin <- Try(narrowed(scan)).toOption if twin.supportsColumnar) yield scanned(scan.output, read(twin, scan))
    case _ => None
  }

  private def scanned(columns: Seq[Attribute], batches: => RDD[ColumnarBatch]) =
    new ColumnarSource(columns, task => batches.mapPartitions(task.fromBatches, preservesPartitioning = true))

  private def isPlain(scan: InMemoryTableScanExec) =
    scan.predicates.isEmpty && scan.conf.cacheVectorizedReaderEnabled &&
      scan.relation.cacheBuilder.serializer.getClass == classOf[DefaultCachedBatchSerializer]

  private def cached(scan: InMemoryTableScanExec) = {
    CachedBatches.checkLinkage()
    def blocks = scan.relation.cacheBuilder.cachedColumnBuffers.asInstanceOf[RDD[DefaultCachedBatch]]
    def batches = counted(blocks, scan)(new TaskFunction(_.numRows))
    new ColumnarSource(
      scan.relation.output,
      task => batches.mapPartitions(task.fromCache, preservesPartitioning = true)
    )
  }

  // Buckets and metadata columns are found by way of `output`, and only a scan's own `execute` waits for subqueries.
  private def isPlain(scan: FileSourceScanExec) = {
    val files = scan.relation
    files.bucketSpec.isEmpty && scan.subqueries.isEmpty &&
    scan.output.size == scan.requiredSchema.size + files.partitionSchema.size &&
    files.fileFormat.supportBatch(files.sparkSession, scan.schema)
  }

  /** A scan hands out no batches if its `output` is over `spark.sql.codegen.maxFields`, though `requiredSchema` says
    * what it reads. This is no `copy`, whose parameters change within a line of Spark.
    */
  private def narrowed(scan: FileSourceScanExec): FileSourceScanExec = {
    val arguments = scan.productIterator.map(_.asInstanceOf[AnyRef]).toArray
    scan
      .makeCopy(arguments.map(one => if (one eq scan.output) scan.output.take(1) else one))
      .asInstanceOf[FileSourceScanExec]
  }

  private def read(twin: FileSourceScanExec, shown: FileSourceScanExec): RDD[ColumnarBatch] = {
    val batches = twin.inputRDDs().head.asInstanceOf[RDD[ColumnarBatch]]
    val ofFiles = twin.metrics.toSeq.collect {
      case (name, metric) if !metric.isZero && shown.metrics.contains(name) =>
        shown.metrics(name).set(metric.value)
        shown.metrics(name)
    }
    val context = batches.sparkContext
    SQLMetrics.postDriverMetricUpdates(context, context.getLocalProperty(SQLExecution.EXECUTION_ID_KEY), ofFiles)
    counted(batches, shown)(new TaskFunction(_.numRows))
  }

  private def counted[Batch: ClassTag](batches: RDD[Batch], scan: SparkPlan)(rowsOf: Batch => Int): RDD[Batch] = {
    val rows = scan.longMetric("numOutputRows")
    batches.map(new TaskFunction((batch: Batch) => {
      rows += rowsOf(batch).toLong
      batch
    }))
  }
}
