package sluice.internal.security

/** The last values of a credential, since a reply may be read long after its request was sent. */
private[internal] final class RecentSecrets {
  private val Kept = 64

  @volatile var values: Vector[String] = Vector.empty

  def add(value: String): String = synchronized {
    if (!values.lastOption.contains(value)) values = (values.filter(_ != value) :+ value).takeRight(Kept)
    value
  }
}
