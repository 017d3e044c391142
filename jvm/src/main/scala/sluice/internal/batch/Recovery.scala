package sluice.internal.batch

import java.time.Instant

import scala.concurrent.duration._

import sluice.SluiceException
import sluice.internal.cache.Account
import sluice.internal.host.Log
import sluice.internal.options.Settings
import sluice.internal.provider.{Clock, Provider}
import sluice.internal.provider.Provider.Created

/** Finds out whether the provider has created a batch, where the reply was lost or its reader has died. */
private[batch] final class Recovery(
    settings: Settings,
    provider: Provider,
    records: Records,
    turn: Turn,
    clock: Clock
) {

  /** The provider may still be reading the request. */
  private val Grace = 2.minutes

  /** Gives the record with its batch, or drops it if there is none. Call it with the turn. */
  def settle(record: Record): Option[Record] = {
    def look(): Seq[Created] =
      try
        provider
          .find(record.planned.mark, record.planned.lines)
          .filterNot(one => records.all.flatMap(_.created).contains(Created(one.id)))
      catch {
        case refused: SluiceException if refused.wouldRepeat =>
          throw Recovery.inDoubt(record, s"The provider's list cannot be read. ${refused.getMessage}")
      }
    def withdraw(): Unit = {
      if (record.planned.account != Account.login(settings))
        throw Recovery.inDoubt(record, "It was sent with other credentials, which may see other batches.")
      turn.check()
      provider.withdraw(record.name)
    }
    var found = look()
    if (!found.exists(_.isSure)) {
      clock.sleep(Grace)
      found = look()
    }
    if (found.isEmpty) {
      withdraw()
      found = look()
    }
    found match {
      case Seq() =>
        turn.check()
        records.drop(record.folder)
        None
      case Seq(only) =>
        if (!only.isSure)
          Log.warn(
            s"The reply to a new batch was lost, and ${only.id} is most likely that batch. If its results show " +
              "otherwise, the next score submits those rows."
          )
        Some(records.create(record, only))
      case several => throw Recovery.inDoubt(record, s"It may be any of ${several.map(_.id).mkString(", ")}.")
    }
  }
}

private[batch] object Recovery {
  def inDoubt(record: Record, why: String): SluiceException = lasting(
    "cache",
    None,
    s"Sluice cannot tell what became of a batch of ${record.planned.lines} rows, which it submitted at " +
      s"${Instant.ofEpochMilli(record.planned.time)}, and does not submit them twice. $why To settle it, look in the " +
      s"provider's console for a batch whose lines' ids begin with ${record.name}. If there is one, write " +
      s"""{"batch": "ITS_ID"} to ${record.folder}/${Records.CreatedFile}. If not, delete ${record.folder}."""
  )
}
