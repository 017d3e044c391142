package sluice.internal.options

private[sluice] object FailureOptions extends KeyGroup("Failures") {
  val onError: Key[String] = key("onError", Kind.oneOf("fail", "keep"), "fail")(
    "`keep` gives a bad row a null score, and puts its error in the column `<outputCol>_error`. With `fail`, the " +
      "first bad row fails the task."
  )
  val maxErrorRatio: Key[Double] = key("maxErrorRatio", Kind.ratio, "0.1")(
    "With `onError=keep`, the task still fails if more than this share of its rows so far are bad. Sluice checks " +
      "this from the task's 1,000th row on."
  )
  val required: Key[Vector[String]] = key("required", Kind.list, "")(
    "Feature columns that must not be null. A row with a null in one of them is a bad row, so Sluice does not send " +
      "that null as a missing value."
  )
  val onNull: Key[String] = key("onNull", Kind.oneOf("send", "skip"), "send")(
    "What Sluice does with a row that has a null feature. `send` sends the null as a missing value. `skip` does not " +
      "send the row, and gives it a null score and no error. With `rerank` and the chat protocols, the default is " +
      "`skip`. By default, `rest` skips a row only if the null would fill a placeholder, or if every feature is null."
  )
  val requestTimeout: Key[Long] = key("requestTimeout", Kind.duration, "60s")(
    "How long one attempt may take, from connecting to the last byte of the reply. It gets more time while it " +
      "may be waiting in the service's queue, behind requests that took over a quarter of this. With the " +
      "chat protocols, the default is `10m`."
  )
  val retryDeadline: Key[Long] = key("retryDeadline", Kind.duration, "5m")(
    "How long Sluice keeps retrying a request while no other request to that server succeeds. With the chat " +
      "protocols, the default is `20m`."
  )
  val maxAttempts: Key[Int] = key("maxAttempts", Kind.whole(1, 1000000))(
    "The most times that one task sends a row, whether alone or in a batch. Without it, Sluice decides by the kind " +
      "of failure when to stop, within `retryDeadline`."
  )
  val repeatable: Key[Boolean] = key("repeatable", Kind.boolean, "true")(
    "Set this to `false` if a request must not take effect twice. Sluice then never repeats a request that the " +
      "server may have acted on, and gives its row an error of the kind `unknown`. If Spark runs a task again, that " +
      "task sends nothing."
  )
  val startupTimeout: Key[Long] = key("startupTimeout", Kind.duration, "20s")(
    "How long Sluice keeps trying a service that has never replied, or that has refused every request so far."
  )
  val serverMessages: Key[Boolean] = key("serverMessages", Kind.boolean, "true")(
    "`false` keeps the server's own text out of error messages, since that text may quote the values of features."
  )
}
