package sluice.internal.batch

import java.time.Instant

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession
import org.apache.spark.util.SerializableConfiguration

import sluice.{Batch, SluiceException}
import sluice.internal.cache.{BatchStores, CacheFolder, Definition, Disk}
import sluice.internal.frame.InOneTask
import sluice.internal.options.{refuse, CacheOptions, Settings}
import sluice.internal.protocol.Protocols
import sluice.internal.provider.{Clock, Provider}

/** Lists and cancels a scorer's batches, whichever features they were submitted with. */
private[sluice] object ScorerBatches {
  def list(settings: Settings, session: SparkSession): Seq[Batch] = {
    // As tuples, since the driver may lack this jar's classes.
    val found = inTask(settings, session) { own =>
      for (folder <- own.folders; record <- folder.mine) yield {
        val state = record.created.flatMap(created => own.provider.state(created.id))
        val (status, hasEnded, finished) =
          state.fold(("unknown", false, 0L))(s => (s.status, s.hasEnded, s.finishedLines))
        val planned = record.planned
        (record.created.fold("")(_.id), status, hasEnded, planned.lines, finished, planned.time, record.folder.toString)
      }
    }
    found.sortBy(_._6).map { case (id, status, hasEnded, rows, finished, time, folder) =>
      new Batch(id, status, hasEnded, rows.toLong, finished, Instant.ofEpochMilli(time), folder)
    }
  }

  /** Gives how many had not ended. Their finished lines can still be collected. */
  def cancel(settings: Settings, session: SparkSession): Long = inTask(settings, session) { own =>
    val outcomes = own.folders.filter(_.mine.nonEmpty).flatMap { folder =>
      val recovery = new Recovery(settings, own.provider, folder.records, folder.turn, own.clock)
      // One that is in doubt does not keep the others running.
      folder.turn(folder.mine.map { record =>
        try Right(Some(record).filter(_.created.nonEmpty).orElse(recovery.settle(record)).exists(stop(own.provider, _)))
        catch { case failure: SluiceException => Left(failure) }
      })
    }
    outcomes.map(_.fold(throw _, identity)).count(identity).toLong
  }

  private def stop(provider: Provider, record: Record): Boolean = {
    val created = record.created.get
    def isRunning = !provider.state(created.id).forall(_.hasEnded)
    isRunning && {
      if (!created.isSure) throw Recovery.inDoubt(record, s"It is most likely ${created.id}, which was not cancelled.")
      val reply = provider.cancel(created.id)
      // It may have ended or been cancelled meanwhile.
      if (!reply.isSuccess && provider.state(created.id).exists(state => state.isQueued && !state.hasEnded))
        throw provider.client.refusal(reply)
      true
    }
  }

  private final class Subfolder(disk: Disk, root: Path, scorer: String) {
    val (records, turn) = (new Records(disk, root), new Turn(disk, root))

    def mine: Seq[Record] = records.all.filter(_.planned.scorer == scorer)
  }

  private final class Own(settings: Settings, cache: CacheFolder) {
    val clock = new Clock
    val provider: Provider = Provider(settings, clock)
    val folders: Vector[Subfolder] = cache.subfolders.toVector.map { name =>
      new Subfolder(cache.disk, BatchStores.rootIn(new Path(cache.root, name)), Definition.ofScorer(settings))
    }
  }

  // An executor has the credentials.
  private def inTask[T](settings: Settings, session: SparkSession)(work: Own => T): T = {
    if (!settings.isSet(CacheOptions.cache) || Protocols.of(settings).batchRoute.isEmpty)
      refuse("This scorer has no batches. Set its options batchApi and cache.")
    val (location, hadoop) =
      (settings(CacheOptions.cache), new SerializableConfiguration(session.sessionState.newHadoopConf()))
    InOneTask(session.sparkContext.parallelize(Seq(0), 1)) { _ =>
      Disk.writing(location)(work(new Own(settings, new CacheFolder(location, hadoop.value))))
    }
  }
}
