package sluice.internal.frame

import java.util.Locale

import org.apache.spark.sql.Row
import org.apache.spark.sql.functions.col
import org.apache.spark.sql.types.StructType

import sluice.SluiceException
import sluice.internal.columns.ScoredBatch
import sluice.internal.host.{Metric, Metrics}
import sluice.internal.options.{refuse, FlowOptions}
import sluice.internal.stream.Pump

/** Scores the first few rows, and describes what that has shown. */
private[sluice] object Check {
  private val SampleRows = 5
  private val ShownValues = 8
  private val ShownFeatures = 30

  def report(input: ScoringInput): String = {
    val (rows, spec) = (input.featureRows, input.spec)
    if (rows.isStreaming)
      refuse("A stream cannot be checked. Read a sample of its source with spark.read, and check that.")
    // Rows that are skipped would show nothing about the model.
    val skippedOn = spec.features.indices.filter(i => spec.settings.skipsNulls && !spec.features(i).field.required)
    val sent = skippedOn.map(i => col(ScoringInput.nameOf(i)).isNotNull).reduceOption(_ && _).fold(rows)(rows.where)
    val sample = sent.take(SampleRows)
    val which = if (skippedOn.isEmpty) "" else " without a null feature"
    if (sample.isEmpty) refuse(s"The input has no rows$which, so there is nothing to check.")
    val found = InOneTask(rows.sparkSession.sparkContext.parallelize(sample.toSeq, 1))(score(_, spec))
    (asked(spec) ++ found).mkString("\n")
  }

  private def asked(spec: FrameSpec): Seq[String] = {
    val features = spec.features.map(feature => s"${feature.field.name} ${feature.dataType.simpleString}")
    Seq(
      s"url: ${spec.settings.urls.map(_.display).mkString(", ")}",
      s"features: ${shortened(features, ShownFeatures)}",
      s"outputType: ${spec.output.dataType.catalogString}"
    )
  }

  private def score(sample: Iterator[Row], spec: FrameSpec): Seq[String] = {
    val totals = new Array[Long](Metric.all.size)
    val metrics = new Metrics { def add(metric: Metric, amount: Long): Unit = totals(metric.index) += amount }
    // A tuned batch starts at one row, which would not show whether the model takes several.
    val isTuned = spec.settings(FlowOptions.batchSize) == 0
    val values = spec.settings.values ++ (if (isTuned) Map(FlowOptions.batchSize.name -> s"$SampleRows") else Nil)
    val plan = spec.copy(settings = spec.settings.copy(values = values)).plan
    val pump = new Pump(plan, new RowFeed(sample, new StructType, spec), metrics)
    var model = ""
    val scores = Iterator.continually(pump.next()).takeWhile(_ != null).flatMap { batch =>
      model = pump.describeModel()
      (0 until batch.rows).map(row => batch.error(row) -> shownScore(batch, row, spec.output))
    }
    val (errors, lines) = scores.toVector.unzip
    if (!errors.contains(null)) {
      val first = errors.head
      throw new SluiceException(first.kind, first.status, s"None of the first rows could be scored: ${first.message}")
    }
    val millis = totals(Metric.RequestTime.index) / 1e6 / math.max(totals(Metric.Requests.index), 1L)
    Seq(model, "latency: %.1f ms a request".formatLocal(Locale.ROOT, millis), "first scores:") ++ lines.map("  " + _)
  }

  private def shownScore(batch: ScoredBatch[_], row: Int, output: Output): String =
    Option(batch.error(row)).fold(shown(RowRoute.scoreOf(batch, row, output)))(e => s"${e.kind}: ${e.message}")

  private def shown(value: Any): String = value match {
    case struct: Row => struct.toSeq.map(shown).mkString("{", ", ", "}")
    case list: Seq[_] => s"[${shortened(list.map(shown), ShownValues)}]"
    case map: scala.collection.Map[_, _] =>
      s"{${shortened(map.toSeq.map { case (key, entry) => s"${shown(key)}: ${shown(entry)}" }, ShownValues)}}"
    case bytes: Array[Byte] => s"${bytes.length} bytes"
    case _ => String.valueOf(value)
  }

  private def shortened(items: Seq[String], most: Int): String =
    items.take(most).mkString(", ") + (if (items.size > most) s", ... (${items.size} in all)" else "")
}
