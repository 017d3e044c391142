package sluice.internal.cache

import java.nio.ByteBuffer

import org.apache.hadoop.fs.Path
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.SparkSession

import sluice.SluiceException
import sluice.internal.frame.Output
import sluice.internal.host.Host

/** Takes keys out of every file of a subfolder, those of errors too, since a server's message may quote a row. A row that is taken out of a pending batch gets no answer from it. */
private[sluice] object Erasure {
  private val MostRounds = 10

  /** A segment's store by its index, its path and its time, in classes that any driver has. */
  private type Holder = (Int, String, Long)

  /** Gives how many had an answer.
    *
    * @param keys
    *   distinct, and in the order of their positions in each partition. They are read several times.
    */
  def run(cache: Cache, keys: RDD[Array[Byte]], session: SparkSession): Long = Disk.writing(cache.answers.location) {
    def withFallbacks =
      cache.answers +: cache.answers.disk.list(Cache.fallbacksIn(cache.answers.folder)).map { folder =>
        new SegmentStore(folder.getPath.toString, cache.answers.parquet)
      }
    val atFirst = withFallbacks
    val answered = keys.mapPartitions { own =>
      val readers = readersOf(cache, atFirst)
      own.filter(key => readers.exists(_.find(key) != null))
    }
    val count = answered.count()
    val hadoop = session.sessionState.newHadoopConf()
    val errors = ParquetFiles(Output.ErrorType, session, hadoop)
    lazy val inputs = BatchStores.inputFiles(cache.spec, session, hadoop)
    def isClean = {
      val folders = new ErrorFolders(cache.answers.disk, cache.answers.folder).all
      val pending = BatchStores.withInputs(cache.answers.disk, cache.answers.folder, folders)
      val others = folders.map(_ -> errors) ++ pending.map(_ -> inputs)
      round(
        cache,
        withFallbacks ++ others.map { case (folder, files) => new SegmentStore(folder.toString, files) },
        keys
      ) == 0
    }
    // A compaction may have copied an answer just before its segment went, and one listing can miss both files.
    val isErased = (1 to MostRounds).exists(_ => isClean && isClean)
    if (!isErased)
      Disk.fail(
        s"A running query keeps storing these rows in ${cache.answers.location}. Stop it, and forget them again."
      )
    count
  }

  /** Gives how many segments had one of the keys. */
  private def round(cache: Cache, stores: Seq[SegmentStore], keys: RDD[Array[Byte]]): Long = {
    for (store <- stores; bucket <- 0 to Segment.AnyBucket; file <- store.unfinishedIn(bucket))
      store.disk.delete(file.getPath)
    val held = keys.mapPartitions[(Holder, Array[Byte])] { own =>
      val readers = readersOf(cache, stores).zipWithIndex
      for (
        key <- own; (reader, index) <- readers.iterator; segment <- { reader.find(key); reader.holders(key).iterator }
      )
        yield (index, segment.path.toString, segment.modified) -> key
    }
    val erased = held.groupByKey(keys.getNumPartitions.max(1)).map { case ((index, path, modified), own) =>
      SluiceException.travelsAsText.set(cache.spec.settings.jarWasAdded)
      val expiry = if (index == 0) cache.expiry else Long.MinValue
      erase(stores(index), Segment.at(new Path(path), modified).get, own.map(ByteBuffer.wrap).toSet, expiry)
    }
    erased.count()
  }

  // A damaged segment gives no answer to anyone, but its bytes may still hold one.
  private def erase(store: SegmentStore, segment: Segment, keys: Set[ByteBuffer], expiry: Long): Unit =
    Disk.writing(store.location) {
      val rewrite = new Rewrite(store, Seq(segment), (key, time) => time >= expiry && !keys(ByteBuffer.wrap(key)))
      rewrite.run()
      rewrite.damaged.foreach(one => store.disk.delete(one.path))
    }

  private def readersOf(cache: Cache, stores: Seq[SegmentStore]): Seq[CacheReader] = {
    SluiceException.travelsAsText.set(cache.spec.settings.jarWasAdded)
    cache.checkIsShared()
    val readers = stores.map(new CacheReader(_))
    readers.foreach(Host.current.currentTask.onCompletion)
    readers
  }
}
