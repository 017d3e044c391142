package sluice.internal.options

private[sluice] object FrameOptions extends KeyGroup("DataFrames") {
  val sendAs: Key[String] = key("sendAs.", Kind.text)(
    "The name under which the model gets a feature column: `sendAs.monthly_charges=MonthlyCharges`."
  )
  val route: Key[String] = key("route", Kind.oneOf("auto", "mapPartitions"), "auto")(
    "`mapPartitions` uses only Spark's public API, and is slower. `auto` does so where Sluice's plan node cannot run."
  )
}
