package sluice.internal.security

import scala.util.Try

import sluice.internal.options.Secret
import sluice.internal.text.Json

private[sluice] final case class AccessToken(value: String, lifeSeconds: Option[Double])

/** Reads a token server's answer. Some gateways wrap it in another object, so the outermost member of a name counts. */
private[sluice] object TokenReply {

  /** None unless it fits in a header. */
  def token(body: String): Option[AccessToken] = {
    val members = Json.members(body)
    string(members, "access_token").flatMap { token =>
      // One that lies deeper belongs to some other token.
      val life = members.find(member => member.name == "expires_in" && member.depth <= token.depth).flatMap(seconds)
      Some(token.value.trim).filter(value => value.nonEmpty && Secret.isOneLine(value)).map(AccessToken(_, life))
    }
  }

  /** The server's own words on one line, or nothing. */
  def error(body: String): String = {
    val members = Json.members(body)
    val parts = Seq("error", "error_description").flatMap(string(members, _)).map(_.value)
    parts.mkString(": ").replaceAll("\\p{Cntrl}+", " ")
  }

  private def string(members: Vector[Json.Member], name: String): Option[Json.Member] =
    members.find(member => member.name == name && member.isString)

  // Some servers write the number as a string, even with a unit.
  private def seconds(member: Json.Member): Option[Double] = {
    val number = if (member.isString) member.value.takeWhile(c => c.isDigit || c == '.') else member.value
    Try(number.toDouble).toOption.filter(_ > 0)
  }
}
