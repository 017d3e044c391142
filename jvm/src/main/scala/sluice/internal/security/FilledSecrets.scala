package sluice.internal.security

import scala.collection.mutable

import sluice.internal.options.{Secret, SecretText, ServiceUrl}

/** Fills references on an executor, and remembers each secret that it has come by, so that an echo can be hidden. */
private[sluice] final class FilledSecrets {
  private val values = mutable.LinkedHashMap.empty[Secret, String]

  /** @param option
    *   what a failure calls the text
    */
  def fill(option: String, text: SecretText): String = {
    note(text)
    text.replaced(text.sent(_, read(option)))
  }

  def fill(option: String, url: ServiceUrl): ServiceUrl = ServiceUrl(fill(option, url.secrets))

  def value(option: String, secret: Secret): String = secret match {
    case Secret.Literal(text) => text
    case mixed: Secret.Mixed => mixed.filled(read(option))
    case _ => read(option)(secret)
  }

  /** Only its literals. */
  def note(text: SecretText): Unit = text.literals.foreach { spot =>
    Seq(spot.source, Secret.Literal(text.written(spot))).foreach(read(spot.name))
  }

  def all: Vector[String] = values.values.filter(FilledSecrets.canBeHidden).toVector

  /** The same value each time, though a file may change. */
  private def read(option: String)(secret: Secret) = values.getOrElseUpdate(secret, secret.read(option))
}

private[security] object FilledSecrets {

  /** A shorter one is part of too many other words. */
  def canBeHidden(secret: String): Boolean = secret.length >= 4
}
