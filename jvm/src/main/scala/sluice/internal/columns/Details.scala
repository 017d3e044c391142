package sluice.internal.columns

import sluice.internal.wire.Type

/** The column that follows a result's outputs with the option `details`. The engine's `RowDetails` writes it. */
private[sluice] object Details {
  val Attempts = 1
  val Latency = 2
  val Cached = 3
  val InputTokens = 4
  val OutputTokens = 5
  val Cost = 7
  val CachedInputTokens = 8
  val ReasoningTokens = 9
  val Confidence = 10
  val Deployment = 11

  val field: Field = Field(
    "details",
    Type.Struct,
    Vector(
      Field("status", Type.Int32),
      Field("attempts", Type.Int32),
      Field("latencyMs", Type.Float64),
      Field("cached", Type.Bool),
      Field("inputTokens", Type.Int64),
      Field("outputTokens", Type.Int64),
      Field("finishReason", Type.Text),
      Field("cost", Type.Float64),
      Field("cachedInputTokens", Type.Int64),
      Field("reasoningTokens", Type.Int64),
      Field("confidence", Type.Float64),
      Field("deployment", Type.Text),
      Field(
        "headers",
        Type.Map,
        Vector(Field("", Type.Struct, Vector(Field("key", Type.Text), Field("value", Type.Text))))
      )
    )
  )
}
