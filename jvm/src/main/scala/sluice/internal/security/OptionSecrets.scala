package sluice.internal.security

import sluice.internal.options.{refuse, AwsOptions, RoutingOptions, Secret, SecretText, ServiceUrl, Settings}
import sluice.internal.options.SecurityOptions._
import sluice.internal.protocol.SharedOptions.params

/** Which options may hold a secret, and the mistakes that can be made in writing one. */
private[sluice] object OptionSecrets {
  private val credentials = (keys ++ AwsOptions.keys).filter(key => key.secret && (key.kind eq Secret.kind))

  /** Of a value that parses, under the name that it was declared with.
    *
    * @param hasColumns
    *   a header's braces may be placeholders
    */
  def in(name: String, value: String, hasColumns: Boolean = true): SecretText =
    if (RoutingOptions.isNested(name)) in(RoutingOptions.split(name)._2, value, hasColumns)
    else if (name == RoutingOptions.url.name) SecretText.ofUrls(value)
    else if (name == params.name) SecretText.ofJson(value)
    // What looks like a key in a token server's path is the id of a tenant.
    else if (name == oauthTokenUrl.name) SecretText.ofUrl(ServiceUrl(value).text, hasKeysInPath = false)
    else
      credentials.find(_.isSetBy(name)).filterNot(_ => Secret.isPlace(value)).fold(SecretText.plain(value)) { key =>
        if (key.isFamily) SecretText.ofValue(name.drop(key.name.length), value, hasColumns && (key eq header))
        else SecretText.ofCredential(name, value)
      }

  /** For what Spark shows to other people: SQL, its configuration and a command line. */
  def refuseLiteral(subject: String, text: SecretText): Unit = {
    refuseBareReference(subject, text)
    if (text.literals.nonEmpty)
      refuse(
        s"$subject holds a credential, which Spark would show to others. Write {env:NAME} or {file:PATH} in its place."
      )
  }

  /** Not before a scorer is used, since a saved pipeline must open. */
  def check(settings: Settings): Unit = {
    val options = settings.values.map { case (name, value) => s"The option $name" -> in(name, value) }
    for ((subject, text) <- settings.urls.map(url => s"The URL $url" -> url.secrets) ++ options) {
      refuseBareReference(subject, text)
      if (text.spots.exists(_.source == Secret.Unsaved)) refuse(s"$subject ${Secret.Unsaved.problem}")
    }
  }

  private def refuseBareReference(subject: String, text: SecretText): Unit =
    if (text.hasBareReference)
      refuse(
        s"$subject would send env: or file: as those words. Within a text, write {env:NAME} or {file:PATH}, with the " +
          "braces, where NAME has only letters, digits and underscores."
      )
}
