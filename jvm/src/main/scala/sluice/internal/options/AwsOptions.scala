package sluice.internal.options

import java.util.Locale

private[sluice] object AwsOptions extends KeyGroup("AWS") {
  private def word(example: String) =
    new Kind(s"a name such as $example", text => Some(text.toLowerCase(Locale.ROOT)).filter(_.matches("[a-z0-9-]+")))

  val awsService: Key[String] = key("awsService", word("execute-api"))(
    "The AWS service for which Sluice signs each request with SigV4, such as `execute-api`. Sluice signs requests to " +
      "a SageMaker or Bedrock URL without this option. It signs nothing if you give `none`, or if you set " +
      "`bearerToken`."
  )
  val awsRegion: Key[String] = key("awsRegion", word("us-east-1"))(
    "The AWS region for which Sluice signs requests, such as `us-east-1`. Without it, Sluice takes the region from " +
      "the URL's host name."
  )
  val awsAccessKeyId: Key[Secret] = key("awsAccessKeyId", Secret.kind, secret = true)(
    "The id of the AWS access key. Give the value itself, `env:NAME` or `file:PATH`. Without it, Sluice uses the " +
      "keys that the cluster's AWS SDK finds, or failing that the environment variables `AWS_ACCESS_KEY_ID`, " +
      "`AWS_SECRET_ACCESS_KEY` and `AWS_SESSION_TOKEN`."
  )
  val awsSecretAccessKey: Key[Secret] = key("awsSecretAccessKey", Secret.kind, secret = true)(
    "The secret access key. Give the value itself, `env:NAME` or `file:PATH`."
  )
  val awsSessionToken: Key[Secret] = key("awsSessionToken", Secret.kind, secret = true)(
    "The session token that comes with temporary keys. Give the value itself, `env:NAME` or `file:PATH`."
  )

  private val Unsigned = "none"
  private val Domain = """(?:amazonaws\.com(?:\.cn)?|api\.aws|on\.aws)\.?"""
  private val Region = """([a-z]{2,4}(?:-[a-z]+)+-\d+)"""
  // A private endpoint has its id in front, and `vpce` behind.
  private val SageMaker = raw"""(?:.+\.)?runtime(?:-fips)?\.sagemaker(?:-fips)?\.$Region(?:\.vpce)?\.$Domain""".r
  private val Bedrock = raw"""(?:.+\.)?bedrock(?:-agent)?-runtime(?:-fips)?\.$Region(?:\.vpce)?\.$Domain""".r
  private val InRegion = raw""".+\.$Region(?:\.[\w-]+)?\.$Domain""".r
  private val ModelPath = """(/model/)([^?]+)(/(?:converse|invoke)/?(?:\?.*)?)""".r

  /** The service that a host name alone shows. */
  def serviceShownBy(url: ServiceUrl): Option[String] = url.host match {
    case SageMaker(_) => Some("sagemaker")
    case Bedrock(_) => Some("bedrock")
    case _ => None
  }

  def service(settings: Settings, url: ServiceUrl): Option[String] =
    settings.get(awsService).filter(_ != Unsigned).orElse(serviceShownBy(url))

  /** Whether an option of the Spark configuration, which is for all scorers, gives way to this one's URLs or options. */
  def outranks(urls: Seq[ServiceUrl], own: Set[String], name: String, value: String): Boolean =
    if (name == awsRegion.name) urls.forall(url => InRegion.unapplySeq(url.host).isDefined)
    else if (name == awsService.name) urls.forall(serviceShownBy(_).isDefined) && awsService.parse(value) != Unsigned
    else
      keys.exists(key => own(key.name)) && (name.startsWith("oauth") || SecurityOptions.Authorizations.contains(name))

  /** `REGION/SERVICE`, if requests to the URL are signed. */
  def scope(settings: Settings, url: ServiceUrl): Option[String] =
    service(settings, url)
      .filter(_ => SecurityOptions.authorizations(settings).isEmpty && !settings.get(awsService).contains(Unsigned))
      .map { name =>
        val region = settings.get(awsRegion).orElse(InRegion.unapplySeq(url.host).map(_.head)).getOrElse {
          refuse(s"The option awsService needs awsRegion, since the host ${url.host} names none. Set that too.")
        }
        s"$region/$name"
      }

  def signs(settings: Settings): Boolean = settings.urls.exists(scope(settings, _).isDefined)

  /** The path and the query to send. A model's id is one segment, though it may be pasted with `:` and `/`. */
  def target(settings: Settings, url: ServiceUrl): String = url.target match {
    case ModelPath(before, id, after) if service(settings, url).contains("bedrock") =>
      before + id.replace(":", "%3A").replace("/", "%2F") + after
    case other => other
  }

  /** Only the scorer's `own` options must have an effect, since those of the Spark configuration are for every scorer. */
  def check(settings: Settings, own: Set[String]): Unit = {
    settings.require(awsAccessKeyId, awsSecretAccessKey)
    Seq(awsSecretAccessKey, awsSessionToken).foreach(settings.require(_, awsAccessKeyId))
    if (settings.urls.map(scope(settings, _).isDefined).distinct.size > 1)
      refuse("Only some of the URLs are AWS's. To sign requests to all of them, set awsService and awsRegion.")
    val isTurnedOff = settings.isSet(SecurityOptions.bearerToken) || settings.get(awsService).contains(Unsigned)
    for (
      name <- Seq("x-amz-date", "x-amz-content-sha256") if settings.values.contains(s"header.$name") && signs(settings)
    )
      refuse(s"The header $name is part of the signature, which Sluice writes. Leave it out.")
    for (key <- keys if own(key.name) && !signs(settings) && !isTurnedOff)
      SecurityOptions.authorizations(settings).headOption match {
        case Some(rival) => refuse(s"The options $rival and ${key.name} each set the Authorization header. Keep one.")
        case None => refuse(s"The option ${key.name} needs awsService, since the URL is not SageMaker's or Bedrock's.")
      }
    for (url <- settings.urls if serviceShownBy(url).isDefined && url.path.matches(".*-stream/?"))
      refuse("Sluice reads each answer whole. Use the URL that ends in /invocations, /converse or /invoke.")
  }
}
