package sluice.internal.options

import java.net.{URLDecoder, URLEncoder}

import scala.collection.mutable

import com.eclipsesource.json.{Json, JsonHandler, JsonParser}

/** A URL or an option's value, and where in it the secrets are: references, and literals that look like one. */
private[sluice] final class SecretText private (
    val text: String,
    private val place: SecretText.Place,
    private val values: Seq[SecretText.Value]
) {
  import SecretText._

  val spots: Vector[Spot] = values.toVector.flatMap(spotsIn)

  def literals: Vector[Spot] = spots.filter(_.isLiteral)

  def replaced(by: Spot => String): String =
    spots.foldRight(text)((spot, done) => done.take(spot.start) + by(spot) + done.drop(spot.end))

  def written(spot: Spot): String = text.substring(spot.start, spot.end)

  def masked: String = withoutLiterals("***")

  def saved: String = withoutLiterals(Reference.Unsaved)

  /** What is sent in a spot's place. */
  def sent(spot: Spot, read: Secret => String): String =
    if (spot.isLiteral) written(spot) else place.encode(read(spot.source))

  /** Whether `env:NAME` or `file:PATH` lacks its braces, and would be sent as those words. */
  def hasBareReference: Boolean = values.exists { value =>
    val own = Reference.blanked(text.substring(value.start, value.end))
    BareVariable.findFirstIn(own).nonEmpty || (Bare.findFirstIn(own).nonEmpty && value.isSecret(place.decode(own)))
  }

  private def withoutLiterals(mark: String) = replaced(spot => if (spot.isLiteral) mark else written(spot))

  private def spotsIn(value: Value): Vector[Spot] = {
    val own = text.substring(value.start, value.end)
    val references = Reference.in(own, place.decodePath)
    val columns = if (place.hasColumns) Column.findAllMatchIn(own).filter(_.matched != "{{").toVector else Vector.empty
    val gaps = (references.map(found => found.start -> found.end) ++ columns.map(c => c.start -> c.end)).sorted
    val literals = (0 +: gaps.map(_._2)).zip(gaps.map(_._1) :+ own.length).flatMap { case (start, end) =>
      val run = place.decode(own.substring(start, end))
      // A reference is the secret that the name announces, and so is the column in `Bearer {token}`.
      val isAnnounced = references.nonEmpty || (end < own.length && run.matches(Label))
      val isSecret = if (isAnnounced) SecretRule.looksLikeOne(value.name, run) else value.isSecret(run)
      Some(Reference.Found(start, end, Secret.Literal(run))).filter(_ => isSecret)
    }
    (references ++ literals).sortBy(_.start).map { found =>
      Spot(value.start + found.start, value.start + found.end, value.name, found.source)
    }
  }
}

private[sluice] object SecretText {

  /** @param name
    *   that of the header or the member which it is in
    */
  final case class Spot(start: Int, end: Int, name: String, source: Secret) {
    def isLiteral: Boolean = source.isInstanceOf[Secret.Literal]
  }

  private final case class Value(name: String, start: Int, end: Int, isSecret: String => Boolean)

  private final case class Place(
      hasColumns: Boolean,
      encode: String => String = identity,
      decode: String => String = identity,
      decodePath: String => String = identity
  )

  // Narrower than a column's name may be, so that no key or JSON in braces passes for one.
  private val Column = """\{\{|\{[+=]?[\p{L}_][\p{L}\w .]*\*?\}|\{\?[\p{L}_][\p{L}\w .,*]*\}""".r
  private val Label = """[\w-]+[= ]"""
  private val Bare = """(?i)(?<![\w-])(env|file):\s*\S""".r
  // In lower case it may be a tag, such as env:prod.
  private val BareVariable = """(?<![\w-])env:[A-Z][A-Z0-9_]*\b""".r

  def percentEncoded(text: String): String = URLEncoder.encode(text, "UTF-8").replace("+", "%20")

  def jsonEscaped(text: String): String = Json.value(text).toString.drop(1).dropRight(1)

  private def jsonUnescaped(text: String) = Json.parse("\"" + text + "\"").asString

  private def named(name: String, start: Int, end: Int) = Value(name, start, end, SecretRule.isSecret(name, _))

  def plain(text: String): SecretText = new SecretText(text, Place(hasColumns = false), Nil)

  /** The value of an option that is a secret whatever it looks like. */
  def ofCredential(name: String, text: String): SecretText =
    new SecretText(text, Place(hasColumns = false), Seq(Value(name, 0, text.length, _.nonEmpty)))

  /** @param hasColumns
    *   it may be a template, in which `{column}` is a row's value and a brace itself is written twice
    */
  def ofValue(name: String, text: String, hasColumns: Boolean): SecretText = {
    def encode(value: String) = if (hasColumns) value.replace("{", "{{").replace("}", "}}") else value
    new SecretText(text, Place(hasColumns, encode), Seq(named(name, 0, text.length)))
  }

  def ofUrl(url: String, hasKeysInPath: Boolean = true): SecretText = {
    val (path, query) = Reference.blanked(url).span(_ != '?')
    // The scheme and the host come first.
    val segments = "[^/]+".r.findAllMatchIn(path).drop(2).toVector
    val inPath = segments.zip("" +: segments.map(_.matched)).map { case (segment, before) =>
      Value(before, segment.start, segment.end, hasKeysInPath && SecretRule.isSecretInPath(before, _))
    }
    val inQuery = "[?&](?:([^&= ]*)=(?!=*(?:&|$)))?([^&]*)".r.findAllMatchIn(query).map { pair =>
      named(Option(pair.group(1)).getOrElse(""), path.length + pair.start(2), path.length + pair.end(2))
    }
    def decode(text: String) =
      URLDecoder.decode(text.replaceAll("%(?!\\p{XDigit}{2})", "%25").replace("+", "%2B"), "UTF-8")
    new SecretText(url, Place(hasColumns = true, percentEncoded, decode), inPath ++ inQuery)
  }

  /** Of several between commas. */
  def ofUrls(text: String): SecretText = {
    val each = ServiceUrl.split(text).map(ofUrl(_))
    val values = each.zip(each.scanLeft(0)(_ + _.text.length + 1)).flatMap { case (url, start) =>
      url.values.map(value => value.copy(start = start + value.start, end = start + value.end))
    }
    new SecretText(text, each.head.place, values)
  }

  /** Of valid JSON. Each string has the name of the nearest member around it. */
  def ofJson(json: String): SecretText = {
    val strings = mutable.Buffer.empty[Value]
    val handler = new JsonHandler[AnyRef, AnyRef] {
      private var names = List("")
      private var start = 0

      override def startObjectValue(unused: AnyRef, name: String): Unit = names ::= name
      override def endObjectValue(unused: AnyRef, name: String): Unit = names = names.tail
      override def startString(): Unit = start = getLocation.offset + 1
      override def endString(unused: String): Unit = strings += named(names.head, start, getLocation.offset - 1)
    }
    new JsonParser(handler).parse(json)
    new SecretText(json, Place(hasColumns = false, jsonEscaped, jsonUnescaped, jsonUnescaped), strings.toVector)
  }
}
