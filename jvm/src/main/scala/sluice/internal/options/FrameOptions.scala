package sluice.internal.options

private[sluice] object FrameOptions extends KeyGroup("DataFrames") {
  val sendAs: Key[String] = key("sendAs.", Kind.text)(
    "The name under which the model gets a feature column: `sendAs.monthly_charges=MonthlyCharges`."
  )
  val details: Key[Boolean] = key("details", Kind.boolean, "false")(
    "`true` adds the column `<outputCol>_details`, with each row's status, attempts, latency and tokens."
  )
  val replyHeaders: Key[Vector[String]] =
    key("replyHeaders", Kind.list.where("names of headers, with commas between them")(_.forall(_.matches("[\\w.-]+"))))(
      "The reply's headers to keep in `details.headers`, under their names in lower case. It turns `details` on."
    )
  val progress: Key[Boolean] = key("progress", Kind.boolean, "false")(
    "`true` prints rows, rate, errors, tokens and the time left while a job runs. On a terminal, the ready job does so " +
      "by default."
  )
  val route: Key[String] = key("route", Kind.oneOf("auto", "mapPartitions"), "auto")(
    "`mapPartitions` uses only Spark's public API, and is slower. `auto` does so where Sluice's plan node cannot run."
  )
}
