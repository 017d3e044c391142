package sluice.internal.batch

import java.io.File

import org.apache.hadoop.fs.Path

import sluice.SluiceException
import sluice.internal.cache.{Account, Cache, Definition, Disk}
import sluice.internal.provider.Provider
import sluice.internal.provider.Provider.Created
import sluice.internal.provider.ProviderClient.Reply
import sluice.internal.stream.LineForm

/** Turns a draft into a batch at the provider. It is recorded before that can cost anything. */
private[batch] final class Submitter(cache: Cache, provider: Provider, records: Records, turn: Turn, purse: Purse) {
  import Submitter._
  import cache.spec.settings

  def submit(folder: Path, draft: Draft, form: LineForm, file: File): Outcome = {
    val name = folder.getName
    def discard(): Unit = {
      purse.bill(name, Amount())
      records.drop(folder)
    }
    def withdraw(mark: String): Unit = {
      discard()
      provider.delete(mark, None)
    }
    val prepared =
      try {
        if (!cache.isSameAccount)
          Disk.fail(
            "A task's headers differ from those that its query began with, so it submits nothing. Run it again."
          )
        purse.check(draft.most)
        Some(provider.prepare(name, file))
      } catch {
        case failure: SluiceException =>
          // The folder stays while the provider may have a file of it, for a later run to find that.
          if (failure.wouldRepeat) discard()
          if (failure.status.contains(413) && draft.lines > 1) None else throw failure
      }
    prepared.fold[Outcome](TooLarge) { mark =>
      val (scorer, account) = (Definition.ofScorer(settings), Account.login(settings))
      val planned =
        Planned(scorer, account, mark, System.currentTimeMillis, draft.lines, draft.tokens.toLong, draft.span, form)
      turn.check()
      val record = records.plan(folder, planned)
      // Not before it has a record, by which another task can settle the reserve.
      try purse.reserve(name, draft.most)
      catch {
        case refusal: SluiceException =>
          withdraw(mark)
          throw refusal
      }
      turn.check()
      val reply = provider.create(name, mark, file, draft.headers)
      if (reply.isSuccess && !reply.json("id").isEmpty) accepted(record, provider.stateOf(reply.json))
      else if (!isRefusal(reply)) InDoubt(record, provider.client.failure(reply, ""))
      else {
        withdraw(mark)
        refused(draft, reply)
      }
    }
  }

  private def isRefusal(reply: Reply) = reply.isUnsent || (reply.status / 100 == 4 && reply.status != 408)

  private def accepted(record: Record, state: Provider.State): Outcome = {
    val created = records.create(record, Created(state.id))
    // Another task has taken this one for dead, and may have submitted the rows itself.
    if (!records.isPlanned(record)) {
      provider.cancel(state.id)
      Disk.fail(s"${record.folder} was deleted while its batch was created, so ${state.id} is cancelled. Run it again.")
    }
    Accepted(created, state)
  }

  private def refused(draft: Draft, reply: Reply): Outcome =
    if (reply.status == 413 && draft.lines > 1) TooLarge
    else if (!reply.isFinal && (reply.status == 429 || QueueRoom.saysFull(reply.json.text)))
      Full(QueueRoom.Refused(draft.lines, draft.tokens, reply.json.text, reply.retryAfter))
    else throw provider.client.refusal(reply)
}

private[batch] object Submitter {
  sealed trait Outcome
  final case class Accepted(record: Record, state: Provider.State) extends Outcome
  final case class InDoubt(record: Record, failure: SluiceException) extends Outcome
  final case class Full(refused: QueueRoom.Refused) extends Outcome
  case object TooLarge extends Outcome
}
