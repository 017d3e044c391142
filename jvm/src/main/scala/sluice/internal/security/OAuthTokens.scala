package sluice.internal.security

import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.locks.ReentrantLock

import scala.annotation.tailrec
import scala.concurrent.duration._

import sluice.SluiceException
import sluice.internal.host.Host
import sluice.internal.options.{FailureOptions, SecurityOptions, Settings}
import sluice.internal.security.TokenClient.Refusal

/** One client's token, which whichever thread first finds it due renews for all. */
private[internal] final class OAuthTokens private (grant: TokenGrant, client: TokenClient)
    extends SecretSource[String] {
  import OAuthTokens._

  private val recent = new RecentSecrets
  private val asking = new ReentrantLock
  @volatile private var token: Option[Token] = None
  // These two spare a token server that is failing, or whose tokens the model refuses.
  private var refusal: Option[(Refusal, Deadline)] = None
  private var replaceableAt = Deadline.now

  def canChange: Boolean = true
  def secrets: Seq[String] = recent.values ++ client.secrets

  def current(): String = orThrow(obtain())

  def renewed(refused: String): String = orThrow(locked {
    if (token.exists(_.value == refused) && replaceableAt.isOverdue()) {
      val result = ask()
      replaceableAt = Pause.fromNow
      result
    } else askIfDue()
  })

  /** Waits out a token server's passing trouble, as a stream does a model's. */
  @tailrec private def awaitFirst(deadline: Deadline): Unit = obtain() match {
    case Left(problem) if !problem.isFinal && deadline.hasTimeLeft() =>
      if (Host.current.currentTask.isKilled) throw new InterruptedException("Scoring was cancelled.")
      Thread.sleep(100)
      awaitFirst(deadline)
    case other => orThrow(other); ()
  }

  // While the token lasts, nobody waits for its renewal, and a failed one is no failure yet.
  private def obtain(): Either[Refusal, String] = token.filter(_.expiry.hasTimeLeft()) match {
    case Some(valid) if valid.renewal.isOverdue() && asking.tryLock() =>
      try Right(askIfDue().getOrElse(valid.value))
      catch { case _: SluiceException => Right(valid.value) } // A file of the client's is being replaced.
      finally asking.unlock()
    case Some(valid) => Right(valid.value)
    case None => locked(askIfDue())
  }

  private def askIfDue(): Either[Refusal, String] =
    token.filter(_.renewal.hasTimeLeft()).map(fresh => Right(fresh.value)).getOrElse(ask())

  private def ask(): Either[Refusal, String] = refusal.filter(_._2.hasTimeLeft()) match {
    case Some((last, _)) => Left(last)
    case None =>
      val asked = Deadline.now
      val answer = grant.ask(client)
      refusal = answer.left.toOption.map(_ -> Pause.fromNow)
      answer.map { issued =>
        val life =
          issued.lifeSeconds.fold(LongestLife)(seconds => (seconds * 1000).toLong.min(LongestLife.toMillis).millis)
        token = Some(new Token(recent.add(issued.value), asked + life * 3 / 4, asked + life))
        issued.value
      }
  }

  private def locked[T](body: => T): T = {
    asking.lockInterruptibly()
    try body
    finally asking.unlock()
  }

  private def orThrow(result: Either[Refusal, String]): String =
    result.fold(problem => throw new SluiceException(problem.kind, problem.status, problem.message), identity)
}

private[internal] object OAuthTokens {
  private val Pause = 1.second
  // Also the life of a token that states none. A refusal ends it sooner.
  private val LongestLife = 24.hours

  private final class Token(val value: String, val renewal: Deadline, val expiry: Deadline)

  private val clients = new ConcurrentHashMap[Map[String, String], OAuthTokens]
  private val relevant = {
    import SecurityOptions._
    keys.filterNot(Seq(header, bearerToken).contains(_)) :+ FailureOptions.serverMessages
  }

  /** The process's tokens for this client, once there is a valid one. */
  def of(settings: Settings): OAuthTokens = {
    val options = settings.values.filter { case (name, _) => relevant.exists(_.isSetBy(name)) }
    val own = Settings(Vector.empty, options)
    val grant = TokenGrant.of(own)
    // A file may come to name another client, whose requests must not carry this one's token.
    val tokens = clients.computeIfAbsent(options ++ grant.names, _ => new OAuthTokens(grant, new TokenClient(own)))
    tokens.awaitFirst(settings(FailureOptions.startupTimeout).millis.fromNow)
    tokens
  }
}
