package sluice.internal.options

private[sluice] object CacheOptions extends KeyGroup("The cache") {
  val cache: Key[String] = key("cache", Kind.text.where("a folder's path, without ~")(!_.startsWith("~")))(
    "A folder on any Hadoop file system that keeps the answers, so that no input is paid for twice."
  )
  val cacheVersion: Key[String] = key("cacheVersion", Kind.text)(
    "Any text. When it changes, earlier answers are no longer used, as is needed for a new model at the same URL."
  )
  val cacheScope: Key[String] = key("cacheScope", Kind.text)(
    "A name for the service and the account. It stands for the hosts and the credentials in the cache's key, so the " +
      "answers outlast a change of those."
  )
  val cacheBy: Key[Vector[String]] = key("cacheBy", Kind.list, "")(
    "Feature columns that tell inputs apart and are not sent, such as the number of a sample."
  )
  val cacheMaxAge: Key[Long] = key("cacheMaxAge", Kind.age)(
    "An older answer is not used, and is removed when its file is next rewritten. Without it, answers never expire."
  )
  val cacheMode: Key[String] = key("cacheMode", Kind.oneOf("use", "refresh", "only", "adopt"), "use")(
    "`refresh` asks again and replaces the answers. `only` sends nothing, and a row without an answer gets a null. " +
      "`adopt` is `use`, and also gives this account the answers that Sluice 0.1 stored without one."
  )
  val dedupe: Key[Boolean] = key("dedupe", Kind.boolean)(
    "`true` sends equal inputs once in a query, with no folder. A cache always does so."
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
