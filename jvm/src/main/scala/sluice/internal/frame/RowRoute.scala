package sluice.internal.frame

import java.nio.charset.StandardCharsets.US_ASCII
import java.time.LocalDate

import scala.collection.mutable

import org.apache.spark.sql.{DataFrame, Encoders, Row}
import org.apache.spark.sql.functions.col
import org.apache.spark.sql.types.{DataType, DateType, StructType, TimestampType}

import sluice.internal.wire
import sluice.internal.columns.{ColumnReader, Field, ScoredBatch}
import sluice.internal.host.Host
import sluice.internal.stream.{PartitionScorer, Pump, ScoredIterator}

/** Scores with `mapPartitions`, which any Spark has. */
private[sluice] object RowRoute extends Route {
  def rowForm(input: ScoringInput): RowForm[_] = new PublicRowForm(input.spec)

  def score(input: ScoringInput, outputCol: String): DataFrame = {
    val ScoringInput(rows, _, spec, _) = input
    val kept = rows.schema
    val wanted = kept ++ spec.added(outputCol)
    val metrics = Host.current.newMetrics(spec.settings.reporting)
    // By position, since a join may have left two columns of one name.
    val numbered = StructType(wanted.zipWithIndex.map { case (field, i) =>
      val held = if (i == kept.length) SparkTypes.withStrings(field.dataType)(isTime) else field.dataType
      field.copy(name = s"c$i", dataType = held)
    })
    val scorer = new PartitionScorer[Row, Row](
      spec.plan,
      (plan, partition) => scoredRows(new Pump(plan, new RowFeed(partition, kept, spec), metrics), spec)
    )
    val scored = rows
      .select(col("*") +: input.rowColumns: _*)
      .mapPartitions(scorer)(Encoders.row(numbered))
    // An encoder drops metadata, that of a struct's fields too.
    scored.select(scored.schema.zip(wanted).zipWithIndex.map { case ((from, to), i) =>
      val value =
        if (i != kept.length) col(from.name)
        else SparkTypes.convert(col(from.name), to.dataType) { case time if isTime(time) => _.cast(time) }
      (if (from.dataType == to.dataType) value else value.cast(to.dataType)).as(to.name, to.metadata)
    }: _*)
  }

  // A `Row` holds these as the session's settings say, in classes that shift old dates. Text is the same everywhere.
  private def isTime(dataType: DataType) = dataType == DateType || dataType == TimestampType

  /** The score as a `Row` holds it. */
  def scoreOf(batch: ScoredBatch[_], row: Int, output: Output): Any = {
    def member(i: Int) = valueOf(batch.columns(i), output.fields(i), row, output)
    output.dataType match {
      case _ if !batch.hasScore(row) => null
      case _: StructType => Row.fromSeq(output.fields.indices.map(member))
      case _ => member(0)
    }
  }

  private def scoredRows(pump: Pump[HeldRows], spec: FrameSpec): Iterator[Row] =
    new ScoredIterator[HeldRows, Row](pump) {
      private val hasErrorColumn = spec.settings.keepsFailedRows
      private val hasDetails = spec.hasDetails
      private val detailsField = spec.detailsField

      protected def emit(batch: ScoredBatch[HeldRows], place: Int): Row = {
        val row = place - batch.first
        val scored = batch.kept.rows(place).toVector :+ scoreOf(batch, row, spec.output)
        def error = Option(batch.error(row)).map(e => Row(e.kind, e.status.map(Int.box).orNull, e.message)).orNull
        val withError = if (hasErrorColumn) scored :+ error else scored
        Row.fromSeq(
          if (hasDetails) withError :+ valueOf(batch.columns.last, detailsField, row, spec.output) else withError
        )
      }
    }

  private def valueOf(column: ColumnReader, field: Field, i: Int, output: Output): Any = {
    def parts = column.listStart(i) until column.listStart(i + 1)
    def members(struct: ColumnReader, of: Field, at: Int) =
      of.children.indices.map(c => valueOf(struct.children(c), of.children(c), at, output))
    field.kind match {
      case _ if column.isNull(i) => null
      case wire.Type.Bool => column.getBoolean(i)
      case wire.Type.Int8 => column.getByte(i)
      case wire.Type.Int16 => column.getShort(i)
      case wire.Type.Int32 => column.getInt(i)
      case wire.Type.Int64 => column.getLong(i)
      case wire.Type.Float32 => column.getFloat(i)
      case wire.Type.Float64 => column.getDouble(i)
      case wire.Type.Decimal => new java.math.BigDecimal(column.getText(i)).setScale(field.scale)
      case wire.Type.Binary => column.getBytes(i)
      case wire.Type.Date => LocalDate.ofEpochDay(column.getInt(i).toLong).toString
      case wire.Type.Timestamp => new String(ValueText.instant(output.epochMicros(column.getLong(i))), US_ASCII)
      case wire.Type.WallClock => ValueText.inUtc(column.getLong(i) >> 1)
      case wire.Type.List => parts.map(valueOf(column.items, field.children.head, _, output))
      case wire.Type.Struct => Row.fromSeq(members(column, field, i))
      case wire.Type.Map =>
        mutable.LinkedHashMap(parts.map(members(column.items, field.children.head, _)).map(e => e(0) -> e(1)): _*)
      case _ => column.getText(i)
    }
  }
}
