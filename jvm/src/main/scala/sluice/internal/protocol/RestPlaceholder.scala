package sluice.internal.protocol

import sluice.internal.options.{refuse, ServiceUrl}

/** One feature in a URL or a header, as the engine's `Placeholders` reads it.
  *
  * @param sign
  *   `+` keeps its slashes, `?` makes it a member of the query that a null leaves out, and `=` keeps it in the body
  * @param isListed
  *   it stands for the values of many rows
  */
private[protocol] final case class RestPlaceholder(name: String, sign: String, isListed: Boolean) {
  def isNeeded: Boolean = sign != "?" || isListed
  def staysInBody: Boolean = sign == "="
}

private[protocol] object RestPlaceholder {

  /** @param written
    *   what is between the braces
    */
  def in(written: String): Vector[RestPlaceholder] = {
    val sign = written.take(1).filter("+?=".contains(_))
    val names = if (sign == "?") written.tail.split(",", -1).toVector else Vector(written.drop(sign.length))
    names.map(name => RestPlaceholder(name.stripSuffix("*"), sign, name.endsWith("*")))
  }

  def check(inUrls: Seq[ServiceUrl], inHeaders: Seq[RestPlaceholder]): Unit = {
    for (url <- inUrls; query <- url.placeholders.filter(_.startsWith("?")))
      if (!url.target.endsWith(s"{$query}") || url.placeholders.count(_.startsWith("?")) > 1)
        refuse(
          s"The placeholder {$query} must be the URL's end. Write constants before it, as in /items?limit=9{$query}."
        )
    for (one <- inHeaders if one.isListed || one.sign == "?" || one.sign == "+")
      refuse(s"A header takes {${one.name}} or {=${one.name}}. The forms with +, ? and * are for the URL.")
    val listed = inUrls.flatMap(_.placeholders).flatMap(in).filter(_.isListed)
    if (listed.map(_.name).distinct.size > 1 || listed.exists(_.staysInBody))
      refuse("A URL can list only one feature, as in {id*} or {?id*}. Write the others without a *.")
  }
}
