package sluice.internal.job

/** Where rows are read or written: a path, a table, or neither for a source such as JDBC.
  *
  * @param options
  *   by lower-case key, as Spark ignores their case
  */
private[sluice] final case class Location(
    path: Option[String],
    table: Option[String],
    format: Option[String],
    options: Map[String, String]
) {
  def is(name: String): Boolean = table.isEmpty && format.contains(name)

  /** Without the options, which may hold a password. */
  override def toString: String = path.orElse(table.map("the table " + _)).getOrElse(s"the ${format.get} source")
}
