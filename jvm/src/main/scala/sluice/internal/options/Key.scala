package sluice.internal.options

/** One option. A name that ends in a dot, such as `header.`, stands for a family of them.
  *
  * @param secret
  *   its value is never shown
  */
private[sluice] class Key[+T](
    val name: String,
    val kind: Kind[T],
    val default: Option[String],
    val help: String,
    val secret: Boolean
) {
  def isFamily: Boolean = name.endsWith(".")

  /** Whether `option` names this key or a member of its family, in any letter case. */
  def isSetBy(option: String): Boolean =
    if (isFamily) option.length > name.length && option.regionMatches(true, 0, name, 0, name.length)
    else name.equalsIgnoreCase(option)

  def parse(value: String): T =
    Option(value).flatMap(text => kind.read(if (kind.keepsBlanks) text else text.trim)).getOrElse {
      val found = if (secret || SecretRule.mayBeIn(String.valueOf(value))) "" else s", not '$value'"
      throw new IllegalArgumentException(s"The option ${name.stripSuffix(".")} must be ${kind.expected}$found.")
    }
}
