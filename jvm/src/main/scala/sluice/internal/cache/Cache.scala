package sluice.internal.cache

import org.apache.commons.codec.binary.Hex
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession

import sluice.SluiceException
import sluice.internal.frame.{FrameId, FrameSpec, Output}
import sluice.internal.options.CacheOptions
import sluice.internal.protocol.Protocols

/** One scorer's answers, as one action sees them. The driver opens it, and tasks use it through a [[TaskCache]].
  *
  * @param seed
  *   what each key begins with
  * @param errors
  *   those of this DataFrame, if it keeps failed rows
  * @param batches
  *   none unless rows go into a provider's batches, or some may be there already
  * @param fallbacks
  *   the answers of each, which have the same keys
  */
private[sluice] final class Cache private (
    val seed: Array[Byte],
    private[internal] val answers: SegmentStore,
    private[cache] val errors: Option[SegmentStore],
    private[internal] val batches: Option[BatchStores],
    private[internal] val fallbacks: Vector[Cache],
    private[internal] val spec: FrameSpec,
    firstAction: Long,
    claim: String,
    definition: String
) extends Serializable {

  /** In microseconds, like all times here. It is the same at each action, so no answer expires between two. */
  private[cache] val expiry: Long =
    spec.settings.get(CacheOptions.cacheMaxAge).fold(Long.MinValue)(age => (firstAction - age) * 1000)

  /** The first and the last time of an answer that may be used. */
  private[internal] def usable: (Long, Long) = spec.settings(CacheOptions.cacheMode) match {
    case "refresh" => (firstAction * 1000, Long.MaxValue)
    case "only" => (expiry, firstAction * 1000)
    case _ => (expiry, Long.MaxValue)
  }

  /** For a new answer. An executor's clock may be behind the driver's. */
  private[internal] def now: Long = math.max(System.currentTimeMillis, firstAction) * 1000

  private[cache] def checkIsShared(): Unit = if (!answers.disk.files.exists(new Path(claim)))
    Disk.fail(s"This executor cannot see the cache ${answers.folder.getParent}. Name a folder that all machines share.")

  /** Whether this executor's secrets still name the account that the action began with. */
  private[internal] def isSameAccount: Boolean =
    try Definition.isWritten(spec) || Definition.here(spec).digest == definition
    // A stream keeps its value while a file is being replaced.
    catch { case _: SluiceException => true }
}

private[sluice] object Cache {

  /** On the driver, before any row is sent. */
  def open(spec: FrameSpec, session: SparkSession): Option[Cache] = all(spec, session).headOption

  /** A mistyped path must not pass for an erasure. */
  def requireFolder(spec: FrameSpec, session: SparkSession): Unit =
    for (location <- spec.settings.get(CacheOptions.cache)) Disk.writing(location) {
      if (new CacheFolder(location, session.sessionState.newHadoopConf()).subfolders.isEmpty)
        Disk.fail(s"There is no cache in $location, so nothing was erased. Check the option cache.")
    }

  /** With one for each subfolder that the scorer has answers in, and first the one in use. */
  def all(spec: FrameSpec, session: SparkSession): Seq[Cache] =
    spec.settings.get(CacheOptions.cache).toSeq.flatMap { location =>
      if (spec.isStream) CacheOptions.refuseBatchesOnStream(spec.settings)
      Disk.writing(location) {
        val hadoop = session.sessionState.newHadoopConf()
        val folder = new CacheFolder(location, hadoop)
        val claims = new Claims(folder, spec, session.sparkContext)
        val isFirstToday = claims.record()
        // Each micro-batch is read by one action, and a stream's answers must go on expiring.
        val frame = if (spec.isStream) new FrameId else spec.frame
        val keepsErrors = spec.settings.keepsFailedRows && !spec.isStream && !CacheOptions.sendsNothing(spec.settings)
        val fallbacks = spec.steps.indices.drop(1).map(spec.deploymentsOf(_).head).toVector.map { own =>
          own -> Definition.of(own, session.sparkContext)
        }
        claims.seeds.map { seed =>
          val (start, claim) = (Hex.decodeHex(seed), claims.pathOf(seed).toString)
          val own = new Path(folder.root, Definition.idOf(seed))
          val errors = new ErrorFolders(folder.disk, own)
          if (isFirstToday) errors.deleteOld()
          val answers = new SegmentStore(own.toString, ParquetFiles(spec.output.written, session, hadoop))
          def errorsOf(id: FrameId) =
            new SegmentStore(errors.of(id).toString, ParquetFiles(Output.ErrorType, session, hadoop))
          def batches = new BatchStores(answers, errorsOf(new FrameId), BatchStores.inputFiles(spec, session, hadoop))
          val ofFallbacks = fallbacks.map { case (step, definition) =>
            val store = new SegmentStore(new Path(fallbacksIn(own), definition.id).toString, answers.parquet)
            new Cache(start, store, None, None, Vector.empty, step, frame.firstAction, claim, definition.digest)
          }
          new Cache(
            start,
            answers,
            if (keepsErrors) Some(errorsOf(frame)) else None,
            if (meetsBatches(spec, folder.disk, own)) Some(batches) else None,
            ofFallbacks,
            spec,
            frame.firstAction,
            claim,
            claims.definition.digest
          )
        }
      }
    }

  /** Has a folder for each fallback that the scorer has ever had. */
  private[cache] def fallbacksIn(answers: Path): Path = new Path(answers, "_fallbacks")

  private def meetsBatches(spec: FrameSpec, disk: Disk, answers: Path): Boolean = {
    def mayCollect =
      Protocols.of(spec.settings).batchRoute.nonEmpty && !spec.isStream && !CacheOptions.sendsNothing(spec.settings)
    CacheOptions
      .sendsBatches(spec.settings) || (mayCollect && BatchStores.batchesIn(disk, BatchStores.rootIn(answers)).nonEmpty)
  }
}
