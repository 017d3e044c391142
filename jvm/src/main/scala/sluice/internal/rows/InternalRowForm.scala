package sluice.internal.rows

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.{DataFrame, Row}
import org.apache.spark.sql.catalyst.{CatalystTypeConverters, InternalRow}
import org.apache.spark.sql.catalyst.expressions.AttributeReference
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.types.StructType

import sluice.internal.frame.{FrameSpec, RowForm, TaskFunction}
import sluice.internal.stream.Feed

/** Rows as the plan node reads and writes them. A timestamp comes as its number, which is how Spark holds one anyway. */
private[sluice] final class InternalRowForm(schema: StructType, spec: FrameSpec) extends RowForm[InternalRow] {
  @transient private lazy val toRow = CatalystTypeConverters.createToScalaConverter(schema)

  // What `take` does, short of making each a `Row`.
  def first(featureRows: DataFrame, count: Int): Seq[InternalRow] = {
    val query = featureRows.limit(count).queryExecution
    SQLExecution.withNewExecutionId(query, Some("head"))(query.executedPlan.executeCollect().toVector)
  }

  def all(featureRows: DataFrame): RDD[InternalRow] =
    featureRows.queryExecution.toRdd.map(new TaskFunction((row: InternalRow) => row.copy()))

  def hasNull(row: InternalRow): Boolean = row.anyNull

  def values(row: InternalRow): Row = toRow(row).asInstanceOf[Row]

  def feed(rows: Iterator[InternalRow]): Feed[_] = {
    val columns = schema.map(field => AttributeReference(field.name, field.dataType)())
    new InternalRowFeed(rows, RowLayout(columns, features = columns, condition = None, kept = Nil), spec)
  }
}
