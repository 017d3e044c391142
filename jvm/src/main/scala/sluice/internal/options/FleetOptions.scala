package sluice.internal.options

private[sluice] object FleetOptions extends KeyGroup("Fleets and zones") {
  val maxConnectionAge: Key[Long] = key("maxConnectionAge", Kind.duration, "60s")(
    "A connection is replaced at about this age, so that new instances behind one address get traffic."
  )
  val resolveInterval: Key[Long] = key("resolveInterval", Kind.duration, "30s")(
    "How often a host name's addresses are looked up again."
  )
  val zones: Key[Vector[String]] = key("zones", Kind.list)(
    "The zone of each URL, in the URLs' order: `east,east,west`."
  )
  val zone: Key[String] = key("zone", Kind.text)(
    "The executor's own zone, or `env:NAME` to read it from the executor's environment."
  )
  val zoneRanges: Key[Vector[AddressRange]] = key("zoneRanges", AddressRange.table)(
    "Finds the executor's zone from its addresses where `zone` gives none: `10.1.0.0/16=east,10.2.0.0/16=west`."
  )
  val zonePolicy: Key[String] = key("zonePolicy", Kind.oneOf("prefer", "only"), "prefer")(
    "`prefer` calls other zones while the executor's own is failing; `only` never does."
  )
}
