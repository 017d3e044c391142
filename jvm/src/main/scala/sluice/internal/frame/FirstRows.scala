package sluice.internal.frame

import org.apache.spark.sql.functions.col

import sluice.internal.host.Metrics
import sluice.internal.options.{refuse, FlowOptions}
import sluice.internal.protocol.Protocols
import sluice.internal.stream.{Pump, StreamPlan}

/** The few rows that `check` and `preview` try, in one task. */
private[frame] object FirstRows {
  private val Count = 5

  /** `adjust` and `use` run on an executor. */
  def withPump[Out](input: ScoringInput, verb: String, metrics: Metrics)(adjust: StreamPlan => StreamPlan)(
      use: Pump[_] => Out
  ): Out = {
    val (rows, spec) = (input.featureRows, input.spec)
    if (rows.isStreaming)
      refuse(s"A stream cannot be ${verb}ed. Read a sample of its source with spark.read, and $verb that.")
    // Rows that are skipped would show nothing about the model.
    val skippedOn = spec.features.indices.filter { i =>
      val field = spec.features(i).field
      !field.required && (spec.settings.skipsNulls || Protocols.of(spec.settings).needsValue(field.name, spec.settings))
    }
    val sent = skippedOn.map(i => col(ScoringInput.nameOf(i)).isNotNull).reduceOption(_ && _).fold(rows)(rows.where)
    val which = if (skippedOn.isEmpty) "" else " without a null feature"
    def sendIn[R](form: RowForm[R]): Out = {
      val sample = form.first(sent, Count)
      if (sample.isEmpty) refuse(s"The input has no rows$which, so there is nothing to $verb.")
      InOneTask(rows.sparkSession.sparkContext.parallelize(Seq(sample), 1)) { own =>
        use(new Pump(adjust(inOneBatch(spec).plan), form.feed(own.next().iterator), metrics))
      }
    }
    sendIn(input.rowForm)
  }

  // A tuned batch starts at one row, which would not show whether the model takes several.
  private def inOneBatch(spec: FrameSpec): FrameSpec =
    if (spec.settings(FlowOptions.batchSize) != 0) spec
    else
      spec.copy(settings =
        spec.settings.copy(values = spec.settings.values + (FlowOptions.batchSize.name -> s"$Count"))
      )
}
