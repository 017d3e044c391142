package sluice.internal.options

import scala.collection.mutable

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
