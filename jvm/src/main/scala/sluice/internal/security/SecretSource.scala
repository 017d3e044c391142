package sluice.internal.security

import java.net.URLEncoder
import java.util.concurrent.ConcurrentHashMap

import sluice.internal.options.{Reference, Secret, SecretText}

/** Where a credential comes from. One that can change is shared by all of a process's streams. */
private[internal] trait SecretSource[T] {

  /** The value to send now. It may block, and throws a SluiceException if there is none. */
  def current(): T

  /** Like `current`, after a server has refused the value `refused`. */
  def renewed(refused: T): T

  def canChange: Boolean

  /** What a server might quote back: the recent values, and whatever was used to get them. */
  def secrets: Seq[String]
}

private[internal] object SecretSource {
  private val files = new ConcurrentHashMap[(Secret, String), SecretSource[String]]

  def of(secret: Secret, option: String): SecretSource[String] = secret match {
    case _: Secret.InFile => files.computeIfAbsent((secret, option), _ => new Read(secret, option))
    case mixed: Secret.Mixed => new Joined(mixed, option)
    case _ => new Read(secret, option)
  }

  /** The forms in which a server may quote a value: whole or without its scheme, as it is, in JSON or in a URL. */
  def spellings(value: String): Seq[String] =
    Seq(value, value.replaceFirst("""^[A-Za-z]+ +(?=\S{8})""", "")).flatMap { text =>
      val json = SecretText.jsonEscaped(text)
      Seq(text, json, json.replace("/", "\\/"), URLEncoder.encode(text, "UTF-8"), SecretText.percentEncoded(text))
    }.distinct

  private final class Read(secret: Secret, option: String) extends SecretSource[String] {
    private val recent = new RecentSecrets

    def current(): String = recent.add(secret.read(option))
    def renewed(refused: String): String = current()
    def canChange: Boolean = secret.isInstanceOf[Secret.InFile]
    def secrets: Seq[String] = recent.values
  }

  private final class Joined(text: Secret.Mixed, option: String) extends SecretSource[String] {
    private val parts = Reference.in(text.text).map(found => found.source -> of(found.source, option)).toMap

    def current(): String = text.filled(parts(_).current())
    def renewed(refused: String): String = current()
    def canChange: Boolean = parts.values.exists(_.canChange)
    def secrets: Seq[String] = parts.values.flatMap(_.secrets).toSeq
  }
}
