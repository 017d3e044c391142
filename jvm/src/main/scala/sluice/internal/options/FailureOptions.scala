package sluice.internal.options

private[sluice] object FailureOptions extends KeyGroup("Failures") {
  val onError: Key[String] = key("onError", Kind.oneOf("fail", "keep"), "fail")(
    "`keep` gives a bad row a null score and fills the column `<outputCol>_error`; `fail` fails the task."
  )
  val maxErrorRatio: Key[Double] = key("maxErrorRatio", Kind.ratio, "0.1")(
    "The share of a task's rows that may be kept as bad, judged from its 1000th row on."
  )
  val required: Key[Vector[String]] = key("required", Kind.list, "")(
    "Feature columns in which a null makes a bad row, rather than a missing value."
  )
  val onNull: Key[String] = key("onNull", Kind.oneOf("send", "skip"), "send")(
    "`skip` gives a row with a null feature a null score, with no request and no error; `send` takes the null for a " +
      "missing value. With `rerank` and chat, the default is `skip`. By default `rest` skips a row only for a " +
      "null in a placeholder, or in every feature."
  )
  val requestTimeout: Key[Long] = key("requestTimeout", Kind.duration, "60s")(
    "The time for one attempt, from connecting to the reply's last byte. It starts anew when a slow request that " +
      "was sent earlier is answered. With chat, the default is `10m`."
  )
  val retryDeadline: Key[Long] = key("retryDeadline", Kind.duration, "5m")(
    "How long a request is retried while its endpoint serves no other. With chat, the default is `20m`."
  )
  val maxAttempts: Key[Int] = key("maxAttempts", Kind.whole(1, 1000000))(
    "The most times that one task sends a row, alone or in a batch. Without it, only `retryDeadline` limits them."
  )
  val repeatable: Key[Boolean] = key("repeatable", Kind.boolean, "true")(
    "`false` never sends a request again that the server may have acted on, and gives its row an error of the kind " +
      "`unknown`. A task that Spark runs again then sends nothing."
  )
  val startupTimeout: Key[Long] = key("startupTimeout", Kind.duration, "20s")(
    "How long to keep trying a service that has never answered, or has refused all that it was sent."
  )
  val serverMessages: Key[Boolean] = key("serverMessages", Kind.boolean, "true")(
    "`false` leaves the server's own text, which may quote feature values, out of errors."
  )
}
