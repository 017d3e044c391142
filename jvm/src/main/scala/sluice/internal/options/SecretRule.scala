package sluice.internal.options

import java.util.Locale

/** The one rule that says which literals look like secrets, wherever they stand. docs/security.md states it for users. */
private[sluice] object SecretRule {
  private def oneOf(words: String) = words.split(' ').mkString("(?:", "|", ")")

  // These match a name's words, in lower case and between underscores.
  private val Secrets = oneOf(
    "key apikeys? token secret password passwd passphrase pwd cookie credentials? signature session sessionid jwt " +
      "assertion auth authorization authentication"
  )
  private val SecretName = s"(?:.*_)?${Secrets}_.*|.*$Secrets|(?:.*_)?${oneOf("pass sig appid api_keys")}".r.pattern
  // As in `token_type`, which only describes a secret, and in `sort_key` and `eos_token`, which are none.
  private val Descriptions = oneOf("name type mode format method details limit count version field header url")
  private val OtherUses = oneOf("cache routing sort partition idempotency page bos eos pad sep stop mask unk")
  private val PlainName = s".*_$Descriptions|(?:.*_)?${OtherUses}_(?:key|token)".r.pattern
  private val Named = oneOf(
    "id uuid name version revision digest hash model endpoint deployment run account project proj workspace " +
      "organization org tenant user customer"
  )
  // An app's id is often its key.
  private val IdName = s"(?!(?:.*_)?app_id$$)(?:.*_)?${Named}s?".r.pattern

  private val Scheme = """(?i:bearer) +\S+|(?i:basic|token) +(?![A-Z]?[a-z]+$)\S+""".r.pattern
  private val Token = """[\w+-]+""".r
  private val Uuid = """\p{XDigit}{8}(-\p{XDigit}{4}){3}-\p{XDigit}{12}"""
  private val Run = "[A-Za-z0-9]{8,}".r
  private val Piece = """[A-Z][a-z]+|[a-z]+|[A-Z]+(?![a-z])|\d+""".r
  private val ShortestKey = 20
  // Anything longer is content, such as an image.
  private val LongestKey = 8192

  def isSecretName(name: String): Boolean = {
    val spelled = words(name)
    SecretName.matcher(spelled).matches && !PlainName.matcher(spelled).matches
  }

  /** Whether the value of a header, a query's member or a JSON member is a secret. */
  def isSecret(name: String, value: String): Boolean =
    (isSecretName(name) && value.exists(_.isLetterOrDigit)) || looksLikeOne(name, value)

  /** A path's segment has the one `before` it for a name. That says less, as `/auth/login` and `/oauth/v2` show. */
  def isSecretInPath(before: String, segment: String): Boolean =
    (isSecretName(before) && segment.length >= 8 && segment.exists(_.isDigit)) || looksLikeOne(before, segment)

  /** By the value alone. A random token is an id where the name or the token before it says so. */
  def looksLikeOne(name: String, value: String): Boolean =
    value.length <= LongestKey && (Scheme.matcher(value.trim).matches || {
      val tokens = Token.findAllIn(value).toVector
      tokens.zip(name +: tokens).exists { case (token, label) =>
        isRandom(token) && (isSecretName(label) || !IdName.matcher(words(label)).matches)
      }
    })

  /** For a text of no known form, such as a value that does not parse. */
  def mayBeIn(text: String): Boolean = Token.findAllIn(text).exists(token => isSecretName(token) || isRandom(token))

  private def words(name: String) =
    name.replaceAll("([a-z])([A-Z])", "$1_$2").toLowerCase(Locale.ROOT).split("[^a-z]+").mkString("_")

  /** People write names as words, or as short parts between dashes. A key is long runs that are no words. */
  private def isRandom(token: String): Boolean = token.length >= ShortestKey && {
    val runs = Run.findAllIn(token.replaceAll(Uuid, "")).filter(_.count(_.isLetter) >= 3).toVector
    val noise = runs.flatMap(Piece.findAllIn(_).filterNot(isWord))
    token.matches("sk[-_].*") ||
    runs.exists(run => run.exists(_.isDigit) && (run.length >= 28 || run.matches("\\p{XDigit}{16,}"))) ||
    (noise.size >= 5 && 2 * noise.map(_.length).sum >= runs.map(_.length).sum)
  }

  private def isWord(piece: String) =
    piece.length >= 3 && piece.last.isLower && 4 * piece.count("aeiouyAEIOUY".contains(_)) >= piece.length
}
