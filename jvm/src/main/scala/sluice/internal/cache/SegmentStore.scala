package sluice.internal.cache

import java.io.IOException
import java.util.zip.CRC32

import scala.util.Try

import org.apache.hadoop.fs.{ChecksumException, FileStatus, FileSystem, Path}
import org.apache.hadoop.mapreduce.{Job, TaskAttemptID}
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.paths.SparkPath
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.datasources.{OutputWriterFactory, PartitionedFile}
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{BinaryType, StructType}
import org.apache.spark.util.SerializableConfiguration

import sluice.internal.frame.FrameSpec

/** Lists, reads and writes one definition's segments, with Spark's own Parquet. A row is a key and a value. */
private[sluice] final class SegmentStore private (
    location: String,
    val schema: StructType,
    hadoop: Broadcast[SerializableConfiguration],
    writers: OutputWriterFactory,
    reader: PartitionedFile => Iterator[InternalRow]
) extends Serializable {
  @transient private lazy val folder = new Path(location)
  @transient private[cache] lazy val files: FileSystem = folder.getFileSystem(hadoop.value.value)

  private[cache] def heartbeats: Path = new Path(folder, "_running")

  private[cache] def checkIsShared(): Unit = if (!files.exists(new Path(folder, CacheFolder.Summary)))
    CacheFolder.fail(s"This executor cannot see the cache ${folder.getParent}. Name a folder that all machines share.")

  private[cache] def filesIn(bucket: Int): Seq[FileStatus] = CacheFolder.list(files, folderOf(bucket))

  private[cache] def segmentsIn(bucket: Int): Vector[Segment] =
    filesIn(bucket).flatMap(file => Segment.at(file.getPath)).toVector.sortBy(_.first)

  /** Parquet's own checksums leave out its headers, where damage could turn answers into nulls. */
  private[cache] def read(segment: Segment): Iterator[InternalRow] = {
    val (length, checksum) = measure(segment.path)
    if (checksum != segment.checksum) throw new ChecksumException("its checksum is wrong", 0)
    reader(
      PartitionedFile(InternalRow.empty, SparkPath.fromPath(segment.path), 0, length, Array.empty, 0, length, Map.empty)
    )
  }

  private[cache] def write(rows: Iterator[InternalRow], first: Long, last: Long, weight: Long): Unit =
    CacheFolder.writing(folder.getParent) {
      val unfinished = CacheFolder.unfinishedIn(folderOf(Position.bucket(first)))
      try {
        SQLConf.withExistingConf(SegmentStore.anyDate) {
          val context = new TaskAttemptContextImpl(hadoop.value.value, new TaskAttemptID)
          val out = writers.newInstance(unfinished.toString, schema, context)
          try rows.foreach(out.write)
          finally out.close()
        }
        val named = new Path(unfinished.getParent, Segment.name(first, last, weight, measure(unfinished)._2))
        if (!files.rename(unfinished, named)) throw new IOException(s"$unfinished could not be renamed")
      } catch {
        case failure: Throwable =>
          Try(files.delete(unfinished, false))
          throw failure
      }
    }

  private def folderOf(bucket: Int) = new Path(folder, f"bucket=$bucket%x")

  private def measure(path: Path): (Long, Long) = {
    val (in, chunk, checksum) = (files.open(path), new Array[Byte](1 << 16), new CRC32)
    try {
      Iterator.continually(in.read(chunk)).takeWhile(_ >= 0).foreach(checksum.update(chunk, 0, _))
      (in.getPos, checksum.getValue)
    } finally in.close()
  }
}

private[sluice] object SegmentStore {

  /** Whatever the session says. A reader holds one row group of each open segment. */
  private val Written = Map(
    "spark.sql.parquet.outputTimestampType" -> "TIMESTAMP_MICROS",
    "spark.sql.parquet.writeLegacyFormat" -> "false",
    "parquet.block.size" -> s"${2 << 20}",
    "parquet.enable.dictionary#key" -> "false"
  )

  private lazy val anyDate = {
    val conf = new SQLConf
    Seq("datetime", "int96").foreach(kind =>
      conf.setConfString(s"spark.sql.parquet.${kind}RebaseModeInWrite", "CORRECTED")
    )
    conf
  }

  /** On the driver. */
  def open(location: String, spec: FrameSpec, session: SparkSession): SegmentStore = {
    def hadoop = session.sessionState.newHadoopConf()
    val job = Job.getInstance(hadoop)
    val folder = CacheFolder.prepare(location, spec, job.getConfiguration)
    val schema = new StructType().add("key", BinaryType).add("value", spec.output.written)
    val parquet = new ParquetFileFormat
    val writers = parquet.prepareWrite(session, job, Map("compression" -> "snappy"), schema)
    Written.foreach { case (key, value) => job.getConfiguration.set(key, value) }
    val byRows = Map("returning_batch" -> "false")
    val reader = parquet.buildReaderWithPartitionValues(session, schema, new StructType, schema, Nil, byRows, hadoop)
    val shared = session.sparkContext.broadcast(new SerializableConfiguration(job.getConfiguration))
    new SegmentStore(folder.toString, schema, shared, writers, reader)
  }
}
