package sluice.internal.frame

import java.nio.charset.StandardCharsets.UTF_8

import org.apache.spark.sql.{DataFrame, Encoders, Row}
import org.apache.spark.sql.functions.col
import org.apache.spark.sql.types.StructType

import sluice.internal.wire
import sluice.internal.columns.{ColumnReader, Field, ScoredBatch}
import sluice.internal.host.{Host, Metrics}
import sluice.internal.stream.{PartitionScorer, Pump, ScoredIterator}

/** Scores with `mapPartitions`, which any Spark has. */
private[sluice] object RowRoute {
  def score(rows: DataFrame, spec: FrameSpec, outputCol: String, totals: Option[Metrics]): DataFrame = {
    val kept = rows.schema
    val wanted = kept ++ spec.added(outputCol)
    val metrics = totals.getOrElse(Host.current.newMetrics())
    // By position, since a join may have left two columns of one name.
    val numbered = StructType(wanted.zipWithIndex.map { case (field, i) => field.copy(name = s"c$i") })
    val scorer = new PartitionScorer[Row, Row](
      spec.plan,
      (plan, partition) => scoredRows(new Pump(plan, new RowFeed(partition, kept, spec), metrics), spec)
    )
    val scored = rows
      .select(col("*") +: RowFeed.featureColumns(spec): _*)
      .mapPartitions(scorer)(Encoders.row(numbered))
    // An encoder drops metadata, that of a struct's fields too.
    scored.select(scored.schema.zip(wanted).map { case (from, to) =>
      (if (from.dataType == to.dataType) col(from.name) else col(from.name).cast(to.dataType)).as(to.name, to.metadata)
    }: _*)
  }

  /** The score as a `Row` holds it. */
  def scoreOf(batch: ScoredBatch[_], row: Int, output: Output): Any = {
    def member(i: Int) = valueOf(batch.columns(i), output.fields(i), row)
    output.dataType match {
      case _ if !batch.hasScore(row) => null
      case _: StructType => Row.fromSeq(output.fields.indices.map(member))
      case _ => member(0)
    }
  }

  private def scoredRows(pump: Pump[HeldRows], spec: FrameSpec): Iterator[Row] =
    new ScoredIterator[HeldRows, Row](pump) {
      private val hasErrorColumn = spec.settings.keepsFailedRows

      protected def emit(batch: ScoredBatch[HeldRows], row: Int): Row = {
        val scored = batch.kept.rows(row).toVector :+ scoreOf(batch, row, spec.output)
        def error = Option(batch.error(row)).map(e => Row(e.kind, e.status.map(Int.box).orNull, e.message)).orNull
        Row.fromSeq(if (hasErrorColumn) scored :+ error else scored)
      }
    }

  private def valueOf(column: ColumnReader, field: Field, row: Int): Any =
    if (!field.list) scalarOf(column, field.valueType, row)
    else if (column.isNull(row)) null
    else (column.listStart(row) until column.listStart(row + 1)).map(scalarOf(column.items, field.valueType, _))

  private def scalarOf(column: ColumnReader, valueType: Int, i: Int): Any = valueType match {
    case _ if column.isNull(i) => null
    case wire.Type.Bool => column.getBoolean(i)
    case wire.Type.Int8 => column.getByte(i)
    case wire.Type.Int16 => column.getShort(i)
    case wire.Type.Int32 => column.getInt(i)
    case wire.Type.Int64 => column.getLong(i)
    case wire.Type.Float32 => column.getFloat(i)
    case wire.Type.Float64 => column.getDouble(i)
    case _ => new String(column.array, column.textStart(i), column.textStart(i + 1) - column.textStart(i), UTF_8)
  }
}
