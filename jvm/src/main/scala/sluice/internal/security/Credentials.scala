package sluice.internal.security

import scala.util.control.NonFatal

import com.google.flatbuffers.FlatBufferBuilder

import sluice.SluiceException
import sluice.internal.{wire, Native}
import sluice.internal.host.Log
import sluice.internal.options.{AwsOptions, Secret, SecretText, SecurityOptions, Settings}
import sluice.internal.protocol.{ProtocolOptions, Protocols}

/** One stream's own headers, keys and other secrets, read on the executor. The task thread makes it, and then hands it to `keepFresh`. */
private[sluice] final class Credentials(settings: Settings) {
  import Credentials._

  private val filledByRows = Protocols.of(settings).headerTemplates(settings).toMap
  private val filled = new FilledSecrets

  /** These two have their references filled, once for the stream. */
  val service: wire.ServiceConfigT = ServiceConfig(settings, filled)
  val protocol: wire.ProtocolConfigT = ProtocolOptions.config(settings)
  for (text <- Option(protocol.getParams)) protocol.setParams(filled.fill("params", SecretText.ofJson(text)))
  for (templates <- Option(protocol.getHeaderTemplates); template <- templates) {
    val text = SecretText.ofValue(template.getName, template.getValue, hasColumns = true)
    template.setValue(filled.fill(s"header.${template.getName}", text))
  }

  private val headers: Vector[Line] = {
    val named = settings.family(SecurityOptions.header).collect {
      case (name, value) if name != "host" && !filledByRows.contains(name) =>
        val option = s"header.$name"
        filled.note(OptionSecrets.in(option, settings.values(option), hasColumns = false))
        new Header(name, value, option)
    }
    val tokens =
      settings.get(SecurityOptions.bearerToken).map(SecretSource.of(_, SecurityOptions.bearerToken.name)).orElse {
        if (SecurityOptions.fetchesTokens(settings)) Some(OAuthTokens.of(settings)) else None
      }
    val accept = acceptForSageMaker(settings).map(value => new Header("accept", Secret.Literal(value), "header.accept"))
    named ++ tokens.map(new Bearer(_)) ++ BasicLogin.of(settings).map(new Basic(_)) ++ accept
  }
  private val awsKeys = if (AwsOptions.signs(settings)) Some(new Held(AwsKeys.source(settings))) else None
  private val held: Vector[Held[_]] = headers ++ awsKeys
  private val otherSecrets = ServiceConfig.proxySecrets(settings, settings.urls) ++ filled.all
  private val isRenewable = held.exists(_.source.canChange)
  private val identity = settings.values.toSeq.sorted.collect {
    case (name, value) if (SecurityOptions.keys ++ AwsOptions.keys).exists(_.isSetBy(name)) => s"$name=$value\n"
  }.mkString
  private var problem = ""

  /** What nobody may be shown, in each form that a server may quote. */
  def secrets: Seq[String] = (held.flatMap(_.secrets) ++ otherSecrets).flatMap(SecretSource.spellings).distinct

  /** Null if there is nothing to send or to hide. */
  def toWire: wire.CredentialsT = if (held.isEmpty && filledByRows.isEmpty && otherSecrets.isEmpty) null
  else {
    val message = new wire.CredentialsT
    val sessionToken = awsKeys.flatMap(_.value.sessionToken).map(token => s"x-amz-security-token: $token\r\n")
    message.setHeaders((headers.map(_.line) ++ sessionToken).mkString)
    for (keys <- awsKeys.map(_.value)) {
      message.setAwsKeyId(keys.id)
      message.setAwsSecretKey(keys.secret)
    }
    message.setSecrets(secrets.toArray)
    message.setRenewable(isRenewable)
    message.setIdentity(identity)
    message.setProblem(problem)
    message
  }

  /** Until the stream closes. It takes a thread of its own, since the task's may be stalled for any time. */
  def keepFresh(stream: Long): Unit = if (isRenewable) {
    val thread = new Thread(() => while (keep(stream)) (), "sluice-credentials")
    thread.setDaemon(true)
    thread.start()
  }

  /** Reads the sources again, and tells whether anything has changed. */
  def refresh(wasRefused: Boolean): Boolean = {
    val before = (held.map(_.value), problem)
    problem = held.flatMap(_.refresh(wasRefused)).mkString(" ")
    if (problem.nonEmpty && problem != before._2) Log.warn(s"Credentials could not be renewed. $problem")
    before != ((held.map(_.value), problem))
  }

  private def keep(stream: Long): Boolean =
    try {
      val wasRefused = Native.awaitRefusal(stream, PollMillis)
      if (refresh(wasRefused) || wasRefused) {
        val builder = new FlatBufferBuilder
        builder.finish(wire.Credentials.pack(builder, toWire))
        Native.renew(stream, builder.sizedByteArray())
      }
      true
    } catch {
      case _: IllegalStateException => false // The stream has closed.
      // Spark halts the executor for whatever escapes a thread.
      case NonFatal(_) | _: InterruptedException | _: OutOfMemoryError => true
    }
}

private[sluice] object Credentials {
  private val PollMillis = 250

  /** A container may otherwise answer in a format of its own choice. */
  def acceptForSageMaker(settings: Settings): Option[String] = {
    val isSageMaker = settings.urls.exists(AwsOptions.service(settings, _).contains("sagemaker"))
    Protocols
      .of(settings)
      .replyMediaType(settings)
      .filter(_ => isSageMaker && !settings.values.contains("header.accept"))
  }

  /** A source's value, as the stream has it. */
  private class Held[T](val source: SecretSource[T]) {
    var value: T = source.current()

    def secrets: Seq[String] = source.secrets

    /** Gives the problem, if any. The old value then stays: a file may be missing for a moment while it is replaced. */
    def refresh(wasRefused: Boolean): Option[String] =
      try {
        value = if (wasRefused) source.renewed(value) else source.current()
        None
      } catch { case e: SluiceException => Some(e.getMessage) }
  }

  private abstract class Line(from: SecretSource[String]) extends Held(from) {
    def line: String
  }

  private final class Header(name: String, written: Secret, option: String)
      extends Line(SecretSource.of(written, option)) {
    def line: String = s"$name: $value\r\n"

    // Whether a literal is a secret is for the rule to say.
    override def secrets: Seq[String] =
      if (written.isInstanceOf[Secret.Literal]) Nil else source.secrets.filter(FilledSecrets.canBeHidden)
  }

  private final class Basic(from: SecretSource[String]) extends Line(from) {
    def line: String = s"authorization: Basic $value\r\n"
  }

  private final class Bearer(from: SecretSource[String]) extends Line(from) {
    // People often save a token with its scheme.
    private def bare(text: String) = text.replaceFirst("(?i)^bearer\\s+", "")

    def line: String = s"authorization: Bearer ${bare(value)}\r\n"

    override def secrets: Seq[String] = (source.secrets :+ value).map(bare)
  }
}
