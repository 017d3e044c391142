package sluice.internal.stream

import sluice.internal.columns.Field

/** Makes a stream write or read the lines of a provider's batch, and send nothing. `wire.Lines` explains its parts. */
private[sluice] final case class LinePlan(reads: Boolean, answers: Vector[Field], form: LineForm, mostBytes: Long)

/** What is known of how a provider takes its requests. */
private[sluice] final case class LineForm(code: Long = 0, billsCacheWrites: Boolean = false)
