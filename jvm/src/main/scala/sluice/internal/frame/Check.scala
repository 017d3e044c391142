package sluice.internal.frame

import org.apache.spark.sql.Row

import sluice.SluiceException
import sluice.internal.wire
import sluice.internal.columns.ScoredBatch
import sluice.internal.host.{Host, LocalCounts, Metric, Metrics, Totals}
import sluice.internal.security.Credentials
import sluice.internal.stream.Pump
import sluice.internal.text.Figures

/** Scores the first few rows, and describes what that has shown. */
private[sluice] object Check {
  private val ShownValues = 8
  private val ShownFeatures = 30

  def report(input: ScoringInput): String = input.forEachDeployment("deployment: ")(reportOn)

  private def reportOn(input: ScoringInput): String = {
    val spec = input.spec
    spec.requireRepeatable("check")
    val own = new Totals(new LocalCounts, new LocalCounts)
    val metrics = new Metrics.All(own, Host.current.totals(spec.settings.scorerId))
    val found = FirstRows.withPump(input, "check", metrics)(_.copy(sampling = wire.Sampling.Reply)) { pump =>
      try score(pump, spec, own)
      catch {
        case failure: SluiceException =>
          val lines = failure.getMessage +: aboutReply(pump, spec, wasRead = false)
          throw new SluiceException(failure.kind, failure.status, lines.mkString("\n"))
      }
    }
    (asked(spec) ++ found).mkString("\n")
  }

  /** A score may be the server's echo of the request. */
  private def hidden(lines: Seq[String], spec: FrameSpec): Seq[String] = {
    val secrets = new Credentials(spec.settings).secrets.sortBy(-_.length)
    lines.map(secrets.foldLeft(_)(_.replace(_, "***")))
  }

  private def asked(spec: FrameSpec): Seq[String] = {
    val features = spec.features.map(feature => s"${feature.field.name} ${feature.dataType.simpleString}")
    Seq(
      s"url: ${spec.settings.urls.map(_.display).mkString(", ")}",
      s"features: ${shortened(features, ShownFeatures)}",
      s"outputType: ${spec.output.dataType.catalogString}"
    )
  }

  private def score(pump: Pump[_], spec: FrameSpec, counts: Totals): Seq[String] = {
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
    val millis = counts.now(Metric.RequestTime) / 1e6 / math.max(counts.now(Metric.Requests), 1L)
    Seq(model, s"latency: ${Figures.tenths(millis)} ms a request") ++ aboutReply(pump, spec, wasRead = true) ++
      ("first scores:" +: hidden(lines, spec).map("  " + _))
  }

  private def aboutReply(pump: Pump[_], spec: FrameSpec, wasRead: Boolean): Seq[String] = pump.sample.toSeq.flatMap {
    reply =>
      val hasPath = spec.settings.values.contains("replyPath")
      val shapes =
        ReplyShape.of(reply, spec).filter(shape => !wasRead || shape.readsMoreThan(spec.output)).map { shape =>
          if (hasPath && shape.path.isEmpty) s"$shape, and no replyPath" else shape.toString
        }
      s"reply: ${reply.status} ${reply.shown.trim}" +: (if (shapes.isEmpty) Nil
                                                        else Seq(shapes.mkString("to read all of it: ", "; or ", "")))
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
