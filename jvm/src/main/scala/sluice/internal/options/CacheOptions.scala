package sluice.internal.options

private[sluice] object CacheOptions extends KeyGroup("The cache") {
  val cache: Key[String] = key("cache", Kind.name("a folder's path without ~", !_.startsWith("~")))(
    "A folder in which Sluice keeps the answers, so that you do not pay for an input twice. It may be on any Hadoop " +
      "file system, such as `s3a://bucket/answers`."
  )
  val cacheVersion: Key[String] = key("cacheVersion", Kind.text)(
    "Any text, such as `v2`. When you change it, Sluice no longer uses the earlier answers. Change it when a new " +
      "model is served at the same URL."
  )
  val cacheScope: Key[String] = key("cacheScope", Kind.name("a name such as llm-production"))(
    "A name that you choose for the service and your account with it, such as `llm-production`. The cache stores the " +
      "answers under this name in place of the hosts and the credentials, so you can change those and keep the answers."
  )
  val cacheBy: Key[Vector[String]] = key("cacheBy", Kind.list, "")(
    "Feature columns that Sluice does not send, but uses to tell inputs apart. For example, name a column that " +
      "numbers your samples to get several answers to one prompt."
  )
  val cacheMaxAge: Key[Long] = key("cacheMaxAge", Kind.age)(
    "How long Sluice uses a stored answer, such as `90d`. It asks again for an older one, and removes that from the " +
      "folder when a scorer with this option next merges its file. Without it, answers never expire."
  )
  val cacheMode: Key[String] = key("cacheMode", Kind.oneOf("use", "refresh", "only", "adopt"), "use")(
    "`use` takes the stored answers, and sends the inputs that have none. `refresh` sends every input again, and " +
      "replaces its answer. `only` sends nothing, and gives a null to a row that has no stored answer. `adopt` works " +
      "like `use`, and also takes over the answers that Sluice 0.1 stored with no record of their account."
  )
  val dedupe: Key[Boolean] = key("dedupe", Kind.boolean)(
    "`true` sends an input only once in a query, however many rows have it, and needs no folder. A scorer with a " +
      "`cache` always does this."
  )
  val batchApi: Key[Boolean] = key("batchApi", Kind.boolean, "false")(
    "`true` sends the rows through the provider's batch API, which costs half and may take a day. It needs `cache` " +
      "and `model`, and turns `progress` on."
  )

  /** Whether equal rows must meet in one task. */
  def needKeys(settings: Settings): Boolean = settings.isSet(cache) || settings.get(dedupe).contains(true)

  def sendsNothing(settings: Settings): Boolean = settings.isSet(cache) && settings(cacheMode) == "only"

  def sendsBatches(settings: Settings): Boolean = settings(batchApi) && !sendsNothing(settings)

  def refuseBatchesOnStream(settings: Settings): Unit = if (sendsBatches(settings))
    refuse("A stream cannot wait hours for a batch. Leave batchApi out, or call submit in foreachBatch.")

  /** Only the scorer's `own` options must have an effect, since those of the Spark configuration are for every scorer. */
  def check(settings: Settings, own: Set[String]): Unit = {
    if (settings.isSet(cache) && settings.get(dedupe).contains(false))
      refuse(
        "A cache keeps one answer for each input, so it does not go with dedupe=false. For several answers, number " +
          "the samples in a column, add it to the features, and name it in cacheBy."
      )
    for (key <- Seq[Key[Any]](cacheScope, cacheMaxAge, cacheMode) if own(key.name)) settings.require(key, cache)
    if (own(cacheBy.name) && !needKeys(settings)) refuse("The option cacheBy needs cache or dedupe. Set one of them.")
  }

  /** For a route that cannot shuffle, which would otherwise pay for every row without a word. */
  def refuseOn(route: String, cure: String, settings: Settings): Unit =
    if (needKeys(settings)) refuse(s"The options cache and dedupe do not work with $route. $cure")
}
