package sluice.internal.options

private[sluice] object FleetOptions extends KeyGroup("Fleets and zones") {
  val maxConnectionAge: Key[Long] = key("maxConnectionAge", Kind.duration, "60s")(
    "Sluice replaces a connection at about this age, so that new servers behind one address get requests too."
  )
  val resolveInterval: Key[Long] = key("resolveInterval", Kind.duration, "30s")(
    "How often Sluice looks up the addresses of a host name again."
  )
  val zones: Key[Vector[String]] = key("zones", Kind.list)(
    "The zone of each URL, in the same order as the URLs. For three URLs, it could be `east,east,west`."
  )
  val zone: Key[String] = key("zone", Kind.text)(
    "The zone that the executor is in. Give its name, or `env:NAME` to read it from an environment variable on the " +
      "executor."
  )
  val zoneRanges: Key[Vector[AddressRange]] = key("zoneRanges", AddressRange.table)(
    "Ranges of IP addresses and their zones, such as `10.1.0.0/16=east,10.2.0.0/16=west`. If `zone` gives an " +
      "executor no zone, the executor looks for its own addresses in these ranges."
  )
  val zonePolicy: Key[String] = key("zonePolicy", Kind.oneOf("prefer", "only"), "prefer")(
    "With `prefer`, an executor sends requests to other zones while its own zone is failing. With `only`, it never " +
      "does."
  )
}
