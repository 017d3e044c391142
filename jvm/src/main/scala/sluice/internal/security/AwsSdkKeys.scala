package sluice.internal.security

import java.lang.reflect.InvocationTargetException

import scala.concurrent.duration._
import scala.util.Try
import scala.util.control.NonFatal

import sluice.SluiceException
import sluice.internal.options.Secret

/** The keys that the default chain of the cluster's own AWS SDK finds, which knows of roles and renews them. It is
  * called by reflection, so that the jar neither holds an SDK nor needs one.
  */
private[internal] final class AwsSdkKeys private (chains: Seq[AwsSdkKeys.Chain]) extends SecretSource[AwsKeys] {
  import AwsSdkKeys._

  private val recent = new RecentSecrets
  // They may well outlast a failure of their source, and only AWS can say that they do not.
  private var lastFound = Option.empty[AwsKeys]
  private var problem = ""
  // A chain that finds nothing may take seconds to say so, and every stream asks.
  private var staleAt = Deadline.now
  private var reloadableAt = Deadline.now
  private var ordered = chains

  def canChange: Boolean = true
  def secrets: Seq[String] = recent.values

  def current(): AwsKeys = latest().getOrElse(throw AwsKeys.missing(synchronized(problem)))

  // To give the same keys without a look would make the refusal count against the request's rows.
  def renewed(refused: AwsKeys): AwsKeys = {
    val rest = synchronized {
      if (lastFound.contains(refused)) ask(reload = false)
      if (lastFound.contains(refused)) reloadableAt.timeLeft else Duration.Zero
    }
    if (rest > Duration.Zero) Thread.sleep(rest.toMillis + 1)
    reloaded(refused)
  }

  // Some of a chain's sources keep what they have read, and others ask AWS each time.
  private def reloaded(refused: AwsKeys): AwsKeys = synchronized {
    if (lastFound.contains(refused) && !reloadableAt.hasTimeLeft()) {
      ask(reload = true)
      reloadableAt = Pause.fromNow
    }
    if (problem.nonEmpty) throw new SluiceException("configuration", None, problem)
    current()
  }

  /** Whether there are keys. A role's source may refuse for a moment when many executors start at once. */
  def awaitFirst(longest: FiniteDuration): Boolean = {
    val deadline = longest.min(LongestFirstWait).fromNow
    while (latest().isEmpty && deadline.hasTimeLeft()) Thread.sleep(100)
    latest().isDefined
  }

  private def latest(): Option[AwsKeys] = synchronized {
    if (!staleAt.hasTimeLeft()) ask(reload = lastFound.isEmpty)
    lastFound
  }

  // The chain that found keys goes first from then on.
  private def ask(reload: Boolean): Unit = {
    var answer: Either[String, AwsKeys] = Left("")
    for (chain <- ordered; earlier <- answer.left.toOption) {
      answer = chain.tryKeys(reload).left.map(own => s"$earlier $own".trim)
      if (answer.isRight) ordered = chain +: ordered.filter(_ ne chain)
    }
    answer.foreach(_.parts.foreach(recent.add))
    lastFound = answer.toOption.orElse(lastFound)
    problem = answer.left.getOrElse("")
    staleAt = Pause.fromNow
  }
}

private[internal] object AwsSdkKeys {
  private val Pause = 1.second
  private val LongestFirstWait = 5.seconds
  // From the end, where a chain tells of the roles.
  private val QuotedLetters = 2000

  private var found: Option[AwsSdkKeys] = None

  /** One for the process. An SDK may be added to a running application, so its absence is not remembered. */
  def ifPresent: Option[AwsSdkKeys] = synchronized {
    if (found.isEmpty) {
      val loader = Option(Thread.currentThread.getContextClassLoader).getOrElse(getClass.getClassLoader)
      found = Some(Seq(new Version2(loader), new Version1(loader)).filter(_.isPresent))
        .filter(_.nonEmpty)
        .map(new AwsSdkKeys(_))
    }
    found
  }

  private abstract class Chain(version: Int, loader: ClassLoader, prefix: String, chainName: String) {
    protected def keys(reload: Boolean): AwsKeys

    protected final def named(name: String): Class[_] = Class.forName(prefix + name, false, loader)

    /** Through a public interface, since the SDK's own classes may not be. */
    protected final def call(interface: String, method: String, target: AnyRef): AnyRef =
      named(interface).getMethod(method).invoke(target)

    protected final def read(
        credentials: AnyRef,
        id: String,
        secret: String,
        session: String,
        token: String
    ): AwsKeys = {
      def text(interface: String, method: String) = Option(call(interface, method, credentials)).map(_.toString.trim)
      val plain = session.replace("Session", "")
      val sessionToken = if (named(session).isInstance(credentials)) text(session, token).filter(_.nonEmpty) else None
      AwsKeys(text(plain, id).getOrElse(""), text(plain, secret).getOrElse(""), sessionToken)
    }

    final def isPresent: Boolean =
      try named(chainName) != null
      catch { case _: ClassNotFoundException | _: LinkageError => false }

    final def tryKeys(reload: Boolean): Either[String, AwsKeys] = {
      def problem(what: String) = Left(
        s"Version $version of its AWS SDK says: ${what.takeRight(QuotedLetters).stripSuffix(".")}."
      )
      try {
        val found = keys(reload)
        if (found.parts.forall(part => part.nonEmpty && Secret.isOneLine(part))) Right(found)
        else problem("a key is empty or holds a line break")
      } catch {
        case e: InvocationTargetException => problem(String.valueOf(e.getCause))
        case e @ (NonFatal(_) | _: LinkageError) => problem(e.toString)
      }
    }
  }

  private final class Version2(loader: ClassLoader)
      extends Chain(2, loader, "software.amazon.awssdk.auth.credentials.", "DefaultCredentialsProvider") {
    private var provider: Option[AnyRef] = None

    protected def keys(reload: Boolean): AwsKeys = {
      val asked = provider.filter(_ => !reload).getOrElse {
        call("DefaultCredentialsProvider$" + "Builder", "build", call("DefaultCredentialsProvider", "builder", null))
      }
      // A new one that finds nothing must not replace one that has keys.
      val credentials = Try(call("AwsCredentialsProvider", "resolveCredentials", asked))
      val kept = if (credentials.isSuccess) Some(asked) else provider
      (provider ++ Seq(asked)).filterNot(kept.contains).foreach(_.asInstanceOf[AutoCloseable].close())
      provider = kept
      read(credentials.get, "accessKeyId", "secretAccessKey", "AwsSessionCredentials", "sessionToken")
    }
  }

  private final class Version1(loader: ClassLoader)
      extends Chain(1, loader, "com.amazonaws.auth.", "DefaultAWSCredentialsProviderChain") {
    private lazy val provider =
      named("DefaultAWSCredentialsProviderChain").getConstructor().newInstance().asInstanceOf[AnyRef]

    protected def keys(reload: Boolean): AwsKeys = {
      if (reload) call("AWSCredentialsProvider", "refresh", provider)
      val credentials = call("AWSCredentialsProvider", "getCredentials", provider)
      read(credentials, "getAWSAccessKeyId", "getAWSSecretKey", "AWSSessionCredentials", "getSessionToken")
    }
  }
}
