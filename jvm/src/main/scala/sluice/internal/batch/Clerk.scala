package sluice.internal.batch

import scala.collection.mutable
import scala.concurrent.duration._

import sluice.SluiceException
import sluice.internal.cache.{Cache, Disk}
import sluice.internal.host.{Host, Log, Metrics}
import sluice.internal.provider.{Clock, Provider}
import sluice.internal.provider.Provider.{Created, State}
import sluice.internal.stream.LineForm

/** Sees the rows that [[WantedRows]] has noted under `name` through a provider's batch API, in one task. All that must
  * outlast it is in the folder, so it may be killed at any time, and others may be at work on the same rows. It takes
  * the [[Turn]] for one batch at a time, and reads the folder anew in each.
  */
private[sluice] final class Clerk(cache: Cache, name: String, errand: Clerk.Errand, metrics: Metrics) {
  import Clerk._
  import cache.spec

  private val (stores, disk) = (cache.batches.get, cache.answers.disk)
  private val clock = new Clock
  private val provider = Provider(spec.settings, clock)
  private val (records, turn) = (Records.of(cache), new Turn(disk, stores.root))
  private val purse = new Purse(spec.settings)
  private val recovery = new Recovery(spec.settings, provider, records, turn, clock)
  private val submitter = new Submitter(cache, provider, records, turn, purse)
  private val collector = new Collector(cache, provider, records, purse, metrics, keepsAllReplies = errand == Score)
  private val missing = new MissingRows(cache, stores.wanted(name), records, record => { watch(record); () })
  private val queue = new QueueRoom

  private val watched = mutable.LinkedHashMap.empty[String, Watched]
  // Where a wanted row may be in no batch.
  private var unsent = Seq(Span.All)
  private var form = LineForm()
  private val ownRows = mutable.Map.empty[String, Long]
  private var setbacks = 0
  private var lastRefusal = ""

  /** Gives the number of rows in the batches that it has submitted. */
  def run(): Long = {
    SluiceException.travelsAsText.set(spec.settings.jarWasAdded)
    Host.current.currentTask.lastingFailure.foreach(throw _)
    Host.current.currentTask.keepLastingFailure(keepsAny = false)
    val running = if (missing.areNone) Nil else if (errand == Collect) collectEnded() else { seeThrough(); Nil }
    new Tidying(cache, provider, records, turn, collector).run(except = watched.keySet.toSet)
    disk.discard(stores.wanted(name).folder)
    if (running.nonEmpty) throw stillRunning(running)
    ownRows.values.sum
  }

  private def seeThrough(): Unit = {
    def isDone = unsent.isEmpty && watched.values.forall(errand == Submit && _.isQueued)
    def step(): Unit = {
      look()
      while (submitNext()) ()
    }
    turn(prepare())
    step()
    while (!isDone) {
      val reopening = Some(queue.opensAt).filter(time => unsent.nonEmpty && time > clock.now)
      clock.sleep((polled.map(_.dueAt) ++ reopening).reduceOption(_ min _).fold(Duration.Zero)(_ - clock.now))
      step()
    }
  }

  /** A scorer without `batchApi` is in a hurry, and may be of another account. Gives the ids of those that run. */
  private def collectEnded(): Seq[String] = {
    def attempt[T](work: => T) = orWarn("A batch was not collected")(Disk.writing(stores.root)(work))
    attempt(missing.read(unsent)(_.size))
    val states = for {
      each <- watched.values.toList
      created <- each.record.created
      state <- attempt(provider.state(created.id)).flatten
    } yield (each, created.id, state.hasEnded)
    for ((each, _, hasEnded) <- states if hasEnded) attempt(visit(each))
    val running = states.collect { case (_, id, false) => id }
    if (watched.size > running.size)
      Log.warn(
        s"Some of this query's rows are in batches that cannot be collected, in ${stores.root}. They are sent again."
      )
    running
  }

  private def stillRunning(ids: Seq[String]) = lasting(
    "cache",
    None,
    s"Some of this query's rows are in a batch that is still running (${ids.mkString(", ")}), and would be paid " +
      "for twice. Set batchApi to wait for it, or call cancelBatches and run the query again once it has stopped."
  )

  /** The budget must hold all the rows, before the first is paid for. */
  private def prepare(): Unit = {
    def mostOfAll = missing.read(unsent)(Lines.write(spec, form, _)(_.map(_.most).foldLeft(Amount())(_ + _)))
    val all = if (purse.hasLimit) mostOfAll else Amount()
    purse.check(all)
    form = form.copy(billsCacheWrites = new CacheProbe(spec, provider.client, purse, metrics).billsWrites(missing, all))
  }

  private def watch(record: Record) = watched.getOrElseUpdate(record.name, new Watched(record, clock.now, metrics))

  private def polled = watched.values.filterNot(_.hasEnded).toList

  /** Its rows are looked at again, since it may have left some without a result, whoever has collected it. */
  private def release(each: Watched): Unit = {
    watched -= each.record.name
    unsent :+= each.record.planned.span
  }

  private def look(): Unit = {
    val failures = polled.filter(_.dueAt <= clock.now).flatMap(visit)
    // Not sooner, so that the next run does not meet the same failure in another old batch.
    failures.headOption.foreach(throw _)
  }

  private def visit(each: Watched): Option[SluiceException] = turn {
    val pending = records.pending(each.record)
    pending.flatMap(own => if (own.created.isEmpty) recovery.settle(own) else Some(own)) match {
      case Some(record) =>
        each.record = record
        poll(each, record.created.get)
      case None =>
        if (pending.nonEmpty) purse.bill(each.record.name, Amount()) else queue.onEnded(clock.now)
        release(each)
        None
    }
  }

  private def poll(each: Watched, created: Created): Option[SluiceException] = provider.state(created.id) match {
    case Some(state) =>
      see(each, state)
      // Those who score get the errors of a whole batch, so `submit` leaves that to them.
      if (state.hasEnded && (errand != Submit || state.isCutShort)) collect(each, state) else None
    case None => throw Recovery.inDoubt(each.record, s"The provider shows no batch ${created.id} to these credentials.")
  }

  private def see(each: Watched, state: State): Unit = {
    if (each.see(state, clock.now)) queue.onAccepted()
    if (state.hasEnded && state.refusal.isEmpty) queue.onEnded(clock.now)
  }

  private def collect(each: Watched, state: State): Option[SluiceException] = {
    val (collected, planned) = (collector.collect(each.record, state), each.record.planned)
    release(each)
    form = form.copy(code = form.code.max(collected.form))
    if (collected.served > 0) setbacks = 0
    state.refusal match {
      case Some(words) if QueueRoom.saysFull(words) =>
        ownRows -= each.record.name
        onFull(QueueRoom.Refused(planned.lines, planned.tokens.toDouble, words))
        None
      case Some(words) =>
        Some(lasting("status", None, s"The provider has refused the batch ${state.id}.${provider.client.quote(words)}"))
      case None if collected.served == 0 && collected.hasRest =>
        setBack(lasting("timeout", None, s"The batch ${state.id} is ${state.status}, and has served no row."))
      case None => collected.failure
    }
  }

  private def onFull(refused: QueueRoom.Refused): Unit = {
    lastRefusal = refused.words
    queue.onFull(refused, isAlone = !polled.exists(_.isQueued), clock.now)
  }

  private def setBack(last: SluiceException): Option[SluiceException] = {
    setbacks += 1
    if (setbacks <= MostSetbacks) None
    else Some(lasting(last.kind, last.status, s"$setbacks batches in a row came to nothing. ${last.getMessage}"))
  }

  /** False if no batch may go now. */
  private def submitNext(): Boolean = {
    if (unsent.nonEmpty && polled.isEmpty && queue.isHopeless(clock.now)) {
      val message =
        "The provider's queue of batches has been full for two days. Cancel other batches, or raise its limit."
      throw lasting("status", None, message + provider.client.quote(lastRefusal))
    }
    val room = queue.room(clock.now, polled.count(!_.isQueued), polled.map(_.record.planned.tokens).sum.toDouble)
    unsent.nonEmpty && room.exists(mostTokens => turn(submitOne(mostTokens)))
  }

  /** False if no row is left. */
  private def submitOne(mostTokens: Double): Boolean = closing(new LocalFile) { local =>
    val folder = records.newFolder()
    val layout = provider.layout(folder.getName)
    val draft = missing.read(unsent) { rows =>
      if (!rows.hasNext) None
      else Lines.write(spec, form, rows)(Draft.write(cache, folder.getName, layout, _, mostTokens, local.file))
    }
    if (draft.isEmpty) unsent = Nil
    draft.foreach(own => onSubmitted(own, submitter.submit(folder, own, form, local.file)))
    draft.nonEmpty
  }

  private def onSubmitted(draft: Draft, outcome: Submitter.Outcome): Unit = {
    def sent(record: Record) = {
      unsent = draft.rest.toSeq.flatMap(Span.from(_, unsent))
      ownRows(record.name) = draft.lines.toLong
      watch(record)
    }
    outcome match {
      case Submitter.Accepted(record, state) =>
        // One that has ended already is collected at the next look.
        see(sent(record), state.copy(hasEnded = false))
      case Submitter.InDoubt(record, failure) =>
        recovery.settle(record) match {
          case Some(found) => sent(found); ()
          case None =>
            purse.bill(record.name, Amount())
            setBack(failure).foreach(throw _)
        }
      case Submitter.Full(refused) => onFull(refused)
      case Submitter.TooLarge => queue.onTooLarge(draft.tokens)
    }
  }
}

private[sluice] object Clerk {
  private val MostSetbacks = 3

  sealed trait Errand

  /** Until every row is in the provider's queue. */
  case object Submit extends Errand

  /** Until every row has its answer or its last reply. */
  case object Score extends Errand

  /** Takes the answers that are ready, and neither submits nor waits. */
  case object Collect extends Errand
}
