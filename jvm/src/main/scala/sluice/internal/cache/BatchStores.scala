package sluice.internal.cache

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.types._

import sluice.internal.frame.{FrameSpec, SparkTypes}

/** Where one action keeps the rows that go through a provider's batch API.
  *
  * @param replies
  *   what the provider said to each row. They lie among the errors, and so go when the application ends.
  */
private[internal] final class BatchStores(answers: SegmentStore, val replies: SegmentStore, inputs: ParquetFiles)
    extends Serializable {
  import BatchStores._

  def root: Path = rootIn(answers.folder)

  def rowsOf(batch: String): SegmentStore = new SegmentStore(new Path(root, batch).toString, inputs)

  /** Rows that lack an answer, and are in no batch yet. */
  def wanted(name: String): SegmentStore = new SegmentStore(new Path(replies.folder, Wanted + name).toString, inputs)
}

private[internal] object BatchStores {
  private val Wanted = "_wanted-"

  def rootIn(answers: Path): Path = new Path(answers, "_batches")

  def batchesIn(disk: Disk, root: Path): Seq[Path] =
    disk.list(root).map(_.getPath).filter(_.getName.matches("[0-9a-f]{32}"))

  /** All the folders whose segments are of [[inputType]]. */
  private[cache] def withInputs(disk: Disk, answers: Path, errors: Seq[Path]): Seq[Path] =
    errors.flatMap(disk.list).map(_.getPath).filter(_.getName.startsWith(Wanted)) ++ batchesIn(disk, rootIn(answers))

  /** A row's line in its batch, and then the features that are sent. A reply is read beside those. */
  def inputType(spec: FrameSpec): StructType = {
    val stored = spec.features.map { feature =>
      SparkTypes.withStrings(feature.dataType) {
        case SparkTypes.Variant() | NullType | _: StringType => true
        case _ => false
      }
    }
    stored.zipWithIndex.foldLeft(new StructType().add("line", IntegerType)) { case (all, (dataType, i)) =>
      all.add(s"feature$i", dataType)
    }
  }

  private[cache] def inputFiles(spec: FrameSpec, session: SparkSession, hadoop: Configuration): ParquetFiles =
    ParquetFiles(inputType(spec), session, hadoop)
}
