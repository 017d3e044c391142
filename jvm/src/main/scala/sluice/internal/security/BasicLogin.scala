package sluice.internal.security

import java.nio.charset.StandardCharsets.UTF_8
import java.util.Base64

import sluice.SluiceException
import sluice.internal.options.{Key, Secret, Settings}
import sluice.internal.options.SecurityOptions.{basicPassword, basicUser}

/** A user and a password, in base64. */
private final class BasicLogin(user: SecretSource[String], password: Option[SecretSource[String]])
    extends SecretSource[String] {
  private val recent = new RecentSecrets

  def current(): String = {
    val name = user.current()
    if (name.contains(':'))
      throw new SluiceException(
        "configuration",
        None,
        "basicUser holds a colon. Put what follows it into basicPassword."
      )
    recent.add(Base64.getEncoder.encodeToString(s"$name:${password.fold("")(_.current())}".getBytes(UTF_8)))
  }

  def renewed(refused: String): String = current()
  def canChange: Boolean = user.canChange || password.exists(_.canChange)

  // Some services take their key for the user.
  def secrets: Seq[String] =
    recent.values ++ (user +: password.toSeq).flatMap(_.secrets).filter(FilledSecrets.canBeHidden)
}

private[security] object BasicLogin {
  def of(settings: Settings): Option[SecretSource[String]] = {
    def source(option: Key[Secret]) = settings.get(option).map(SecretSource.of(_, option.name))
    source(basicUser).map(new BasicLogin(_, source(basicPassword)))
  }
}
