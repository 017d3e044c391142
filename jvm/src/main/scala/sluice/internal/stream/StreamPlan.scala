package sluice.internal.stream

import java.util.Locale

import com.google.flatbuffers.FlatBufferBuilder

import sluice.internal.wire
import sluice.internal.columns.Field
import sluice.internal.host.{Host, Log}
import sluice.internal.lease.{JobLimits, LeaseClient}
import sluice.internal.options.{FailureOptions, FlowOptions, FrameOptions, PriceOptions, Settings}
import sluice.internal.security.Credentials

/** All that the driver decides about a stream.
  *
  * @param outputs
  *   one field with an empty name, or the fields of a struct
  * @param startsSmall
  *   a limit may stop the consumer after a few rows
  * @param hasSubstitute
  *   another stream can take its rows
  * @param hasPeer
  *   that is a deployment of the same model
  * @param sampling
  *   a `wire.Sampling`
  */
private[sluice] final case class StreamPlan(
    settings: Settings,
    inputs: Vector[Field],
    outputs: Vector[Field],
    ordered: Boolean,
    keepFailedRows: Boolean,
    skipNulls: Boolean = false,
    startsSmall: Boolean = false,
    details: Boolean = false,
    hasSubstitute: Boolean = false,
    hasPeer: Boolean = false,
    sampling: Int = wire.Sampling.None,
    lines: Option[LinePlan] = None
) {

  /** The StreamConfig message. Made on the executor, since part of it depends on where it runs. */
  def encode(credentials: Credentials): Array[Byte] = {
    val config = new wire.StreamConfigT
    config.setService(credentials.service)
    if (settings.jarWasAdded && JobLimits.areSet(settings)) config.getService.setLeaseHolder(LeaseClient.Id)
    config.setCredentials(credentials.toWire)
    config.setProtocol(credentials.protocol)
    config.setInputs(inputs.map(toWire).toArray)
    config.setOutputs(outputs.map(toWire).toArray)
    config.setBatchSize(settings(FlowOptions.batchSize).toLong)
    config.setConcurrency(settings(FlowOptions.concurrency).toLong)
    config.setPrefetch(settings(FlowOptions.prefetch).toLong)
    settings.get(FlowOptions.maxRequestsPerSecond).foreach(config.setMaxRequestsPerSecond)
    settings.get(FlowOptions.maxRowsPerSecond).foreach(config.setMaxRowsPerSecond)
    settings.get(FlowOptions.maxTokensPerMinute).foreach(config.setMaxTokensPerMinute)
    config.setLeased(JobLimits.areSet(settings))
    JobLimits.budget(settings).foreach(budget => config.setBudget(budget.id))
    settings.get(FlowOptions.budgetTokens).foreach(tokens => config.setBudgetTokens(tokens.toDouble))
    settings.get(FlowOptions.budgetCost).foreach(config.setBudgetCost)
    PriceOptions.toWire(settings).foreach(config.setPrices)
    config.setQuery(Host.current.currentTask.query)
    config.setIsAlone(Host.current.currentTask.isAlone)
    config.setDetails(details)
    for (names <- settings.get(FrameOptions.replyHeaders))
      config.setReplyHeaders(names.map(_.toLowerCase(Locale.ROOT)).distinct.toArray)
    config.setMaxBatchBytes(settings(FlowOptions.maxBatchBytes))
    config.setMaxReplyBytes(settings(FlowOptions.maxReplyBytes))
    config.setMaxMemory(settings(FlowOptions.maxMemory))
    config.setMaxMemoryIsExplicit(settings.isSet(FlowOptions.maxMemory))
    config.setOrdered(ordered)
    config.setKeepFailedRows(keepFailedRows)
    config.setMaxErrorRatio(settings(FailureOptions.maxErrorRatio))
    config.setSkipNulls(skipNulls)
    settings.get(FailureOptions.maxAttempts).foreach(most => config.setMaxAttempts(most.toLong))
    config.setRepeatable(settings(FailureOptions.repeatable))
    config.setHasSubstitute(hasSubstitute)
    config.setHasPeer(hasPeer)
    config.setStartsSmall(startsSmall)
    config.setRequestTimeoutMs(settings(FailureOptions.requestTimeout))
    config.setRetryDeadlineMs(settings(FailureOptions.retryDeadline))
    config.setStartupTimeoutMs(settings(FailureOptions.startupTimeout))
    config.setServerMessages(settings(FailureOptions.serverMessages))
    config.setGzipRequests(settings(FlowOptions.requestCompression) == "gzip")
    config.setLogsAttempts(Log.showsDebug)
    config.setSampling(sampling)
    lines.foreach(own => config.setLines(toWire(own)))
    config.getProtocol.setInBatch(lines.nonEmpty)
    val builder = new FlatBufferBuilder
    builder.finish(wire.StreamConfig.pack(builder, config))
    builder.sizedByteArray()
  }

  private def toWire(own: LinePlan): wire.LinesT = {
    val message = new wire.LinesT
    message.setReads(own.reads)
    message.setAnswers(own.answers.map(toWire).toArray)
    message.setForm(own.form.code)
    message.setBillsCacheWrites(own.form.billsCacheWrites)
    message.setMostBytes(own.mostBytes)
    message
  }

  private def toWire(field: Field): wire.FieldT = {
    val message = new wire.FieldT
    message.setName(field.name)
    message.setType(field.kind)
    message.setChildren(field.children.map(toWire).toArray)
    message.setPrecision(field.precision)
    message.setScale(field.scale.toByte)
    message.setDescription(field.description)
    message.setRequired(field.required)
    message.setTwoClocks(field.twoClocks)
    message
  }
}
