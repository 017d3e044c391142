package sluice.internal.options

private[sluice] object CacheOptions extends KeyGroup("The cache") {
  val cache: Key[String] = key("cache", Kind.text.where("a folder's path, without ~")(!_.startsWith("~")))(
    "A folder on any Hadoop file system that keeps the answers, so that no input is paid for twice."
  )
  val cacheVersion: Key[String] = key("cacheVersion", Kind.text)(
    "Any text. When it changes, earlier answers are no longer used, as is needed for a new model at the same URL."
  )
  val dedupe: Key[Boolean] = key("dedupe", Kind.boolean)(
    "`true` sends equal inputs once in a query. Without it, they are with `cache` and are not without."
  )

  def dedupes(settings: Settings): Boolean = settings.get(dedupe).getOrElse(settings.isSet(cache))

  /** Whether equal rows must meet in one task. */
  def needKeys(settings: Settings): Boolean = dedupes(settings) || settings.isSet(cache)

  /** For a route that cannot shuffle, which would otherwise pay for every row without a word. */
  def refuseOn(route: String, cure: String, settings: Settings): Unit =
    if (needKeys(settings)) refuse(s"The options cache and dedupe do not work with $route. $cure")
}
