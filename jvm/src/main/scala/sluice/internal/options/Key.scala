package sluice.internal.options

import scala.collection.mutable

/** One option. A name that ends in a dot, such as `header.`, stands for a family of them.
  *
  * @param secret
  *   its value is never shown
  */
private[sluice] final class Key[+T](
    val name: String,
    val kind: Kind[T],
    val default: Option[String],
    val help: String,
    val secret: Boolean
) {
  def isFamily: Boolean = name.endsWith(".")

  def parse(value: String): T = Option(value).flatMap(text => kind.read(text.trim)).getOrElse {
    val found = if (secret || String.valueOf(value).contains("-----BEGIN")) "" else s", not '$value'"
    throw new IllegalArgumentException(s"The option ${name.stripSuffix(".")} must be ${kind.expected}$found.")
  }
}

/** The options of one topic, in the order that the manual shows them. */
private[sluice] abstract class KeyGroup(val title: String) {
  private val declared = mutable.ArrayBuffer.empty[Key[Any]]

  def keys: Vector[Key[Any]] = declared.toVector

  protected def key[T](name: String, kind: Kind[T], default: String = null, secret: Boolean = false)(
      help: String
  ): Key[T] = {
    val created = new Key(name, kind, Option(default), help, secret)
    declared += created
    created
  }
}
