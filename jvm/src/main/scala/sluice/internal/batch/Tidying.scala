package sluice.internal.batch

import sluice.internal.cache.{Cache, CacheReader, Disk}
import sluice.internal.provider.Provider

/** Deletes what a killed task has left behind: drafts, and batches whose answers are all stored. No query fails or
  * waits for it.
  */
private[batch] final class Tidying(
    cache: Cache,
    provider: Provider,
    records: Records,
    turn: Turn,
    collector: Collector
) {

  /** @param except
    *   the names of those that are known to be needed
    */
  def run(except: Set[String]): Unit = {
    def attempt[T](work: => T) = orWarn("An old batch was not deleted")(Disk.writing(cache.answers.location)(work))
    def spent = records.all.filter { record =>
      !except(record.name) && record.created.nonEmpty && attempt(isAnswered(record)).contains(true)
    }
    attempt {
      if (records.drafts.nonEmpty || spent.nonEmpty) turn.ifFree {
        for (draft <- records.drafts) attempt {
          provider.withdraw(draft.getName)
          turn.check()
          records.drop(draft)
        }
        for (record <- spent) attempt(remove(record))
      }
    }
    ()
  }

  // An older answer may be the one that the batch is to refresh.
  private def isAnswered(record: Record): Boolean = {
    val rows = cache.batches.get.rowsOf(record.name)
    closing(new CacheReader(cache.answers, from = record.planned.time * 1000)) { answers =>
      MissingRows.inputsIn(cache, rows, rows.segments)(_.forall(row => answers.find(row.key) != null))
    }
  }

  private def remove(record: Record): Unit = for (created <- record.created) provider.state(created.id) match {
    case Some(state) => if (state.hasEnded) collector.remove(record, state, withResults = created.isSure)
    case None => if (!records.hasRows(record)) records.drop(record.folder)
  }
}
