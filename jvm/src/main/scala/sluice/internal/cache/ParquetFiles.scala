package sluice.internal.cache

import java.io.OutputStream

import scala.collection.mutable

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FSDataOutputStream, Path}
import org.apache.hadoop.mapreduce.Job
import org.apache.parquet.hadoop.ParquetWriter
import org.apache.parquet.hadoop.api.WriteSupport
import org.apache.parquet.hadoop.metadata.CompressionCodecName
import org.apache.parquet.hadoop.util.HadoopStreams
import org.apache.parquet.io.{OutputFile, PositionOutputStream}
import org.apache.spark.SparkContext
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.paths.SparkPath
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, GenericInternalRow, JoinedRow}
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.execution.datasources.parquet.{ParquetFileFormat, ParquetWriteSupport}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._
import org.apache.spark.util.SerializableConfiguration

/** Reads and writes a segment's rows, with Spark's own Parquet. */
private[internal] final class ParquetFiles private (
    val schema: StructType,
    shared: Broadcast[SerializableConfiguration],
    reader: PartitionedFile => Iterator[InternalRow]
) extends Serializable {
  def hadoop: Configuration = shared.value.value

  def read(path: Path, length: Long): Iterator[InternalRow] =
    reader(PartitionedFile(InternalRow.empty, SparkPath.fromPath(path), 0, length, Array.empty, 0, length, Map.empty))

  /** Makes a segment's rows, with the value from this column of another row. */
  final class RowMaker(ordinal: Int) {
    private val (own, joined) = (new GenericInternalRow(schema.size), new JoinedRow)
    private val project = UnsafeProjection.create(schema.zipWithIndex.map { case (field, i) =>
      BoundReference(if (i == ParquetFiles.Value) schema.size + ordinal else i, field.dataType, nullable = true)
    })

    /** The next overwrites it. */
    def apply(
        key: Array[Byte],
        time: Long,
        holder: InternalRow,
        confidence: Any = null,
        deployment: Any = null
    ): UnsafeRow = {
      own.update(ParquetFiles.Key, key)
      own.update(ParquetFiles.Time, time)
      own.update(ParquetFiles.Deployment, deployment)
      own.update(ParquetFiles.Confidence, confidence)
      project(joined(own, holder))
    }
  }

  def rowMaker(ordinal: Int): RowMaker = new RowMaker(ordinal)

  /** A reader holds one row group of each open segment, so those are small. */
  def write(rows: Iterator[InternalRow], out: OutputStream): Unit = SQLConf.withExistingConf(ParquetFiles.fixed) {
    val writer = new ParquetFiles.Builder(out)
      .withConf(hadoop)
      .withCompressionCodec(CompressionCodecName.SNAPPY)
      .withRowGroupSize(2L << 20)
      .withDictionaryEncoding("key", false)
      .build()
    try rows.foreach(writer.write)
    finally writer.close()
  }
}

private[internal] object ParquetFiles {
  val Key = 0
  val Value = 1
  val Time = 2
  val Deployment = 3
  val Confidence = 4

  private def schemaOf(value: DataType) = new StructType()
    .add("key", BinaryType)
    .add("value", value)
    .add("time", TimestampType)
    .add("deployment", StringType)
    .add("confidence", DoubleType)

  /** Whatever the session says. Two outputs may differ only in their letter case. */
  private val Fixed = Map(
    "spark.sql.caseSensitive" -> "true",
    "spark.sql.parquet.outputTimestampType" -> "TIMESTAMP_MICROS",
    "spark.sql.parquet.writeLegacyFormat" -> "false",
    "spark.sql.parquet.datetimeRebaseModeInWrite" -> "CORRECTED",
    "spark.sql.parquet.int96RebaseModeInWrite" -> "CORRECTED"
  )

  private lazy val fixed = {
    val conf = new SQLConf
    Fixed.foreach { case (key, value) => conf.setConfString(key, value) }
    conf
  }

  // Making one broadcasts Hadoop's configuration twice, which takes as long as a small micro-batch.
  private val MostRecent = 8
  private val recent = mutable.WeakHashMap.empty[SparkContext, List[((DataType, Map[String, String]), ParquetFiles)]]

  /** On the driver. */
  def apply(value: DataType, session: SparkSession, hadoop: Configuration): ParquetFiles = {
    val entries = Map.newBuilder[String, String]
    hadoop.forEach(entry => entries += entry.getKey -> entry.getValue)
    val key = value -> entries.result()
    synchronized {
      val known = recent.getOrElse(session.sparkContext, Nil)
      val files = known.find(_._1 == key).fold(make(schemaOf(value), session.newSession(), hadoop))(_._2)
      recent(session.sparkContext) = ((key -> files) :: known.filter(_._2 ne files)).take(MostRecent)
      files
    }
  }

  private def make(schema: StructType, session: SparkSession, hadoop: Configuration): ParquetFiles = {
    Fixed.foreach { case (key, value) => session.conf.set(key, value) }
    val (parquet, job, byRows) = (new ParquetFileFormat, Job.getInstance(hadoop), Map("returning_batch" -> "false"))
    parquet.prepareWrite(session, job, Map.empty, schema)
    val forReading = new Configuration(hadoop)
    val reader =
      parquet.buildReaderWithPartitionValues(session, schema, new StructType, schema, Nil, byRows, forReading)
    new ParquetFiles(
      schema,
      session.sparkContext.broadcast(new SerializableConfiguration(job.getConfiguration)),
      reader
    )
  }

  private final class Builder(out: OutputStream) extends ParquetWriter.Builder[InternalRow, Builder](new Into(out)) {
    protected def self(): Builder = this
    protected def getWriteSupport(unused: Configuration): WriteSupport[InternalRow] = new ParquetWriteSupport
  }

  private final class Into(out: OutputStream) extends OutputFile {
    def create(blockSize: Long): PositionOutputStream = HadoopStreams.wrap(new FSDataOutputStream(out, null))
    def createOrOverwrite(blockSize: Long): PositionOutputStream = create(blockSize)
    def supportsBlockSize: Boolean = false
    def defaultBlockSize: Long = 0
  }
}
