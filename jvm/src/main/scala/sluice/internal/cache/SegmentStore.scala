package sluice.internal.cache

import java.io.{BufferedOutputStream, IOException}
import java.util.zip.{CRC32, CheckedOutputStream}

import org.apache.hadoop.fs.{ChecksumException, FileStatus, Path}
import org.apache.spark.sql.catalyst.InternalRow

/** Lists, reads and writes the segments of one folder. */
private[internal] final class SegmentStore(val location: String, val parquet: ParquetFiles) extends Serializable {
  import SegmentStore._

  @transient lazy val folder: Path = new Path(location)
  @transient lazy val disk: Disk = new Disk(folder.getFileSystem(parquet.hadoop))

  def segmentsIn(bucket: Int): Vector[Segment] =
    disk.list(folderOf(bucket)).flatMap(file => Segment.at(file.getPath, file.getModificationTime)).toVector

  /** In the direction in which a rewrite moves rows, so that none is missed on its way. */
  def segments: Vector[Segment] = (Segment.AnyBucket to 0 by -1).toVector.flatMap(segmentsIn)

  def unfinishedIn(bucket: Int): Seq[FileStatus] =
    disk.list(folderOf(bucket)).filter(_.getPath.getName.startsWith(Disk.UnfinishedPrefix))

  /** Parquet's own checksums leave out its headers, where damage could turn answers into nulls. */
  def read(segment: Segment): Iterator[InternalRow] = {
    val (in, chunk, checksum) = (disk.files.open(segment.path), new Array[Byte](ChunkBytes), new CRC32)
    val length =
      try {
        Iterator.continually(in.read(chunk)).takeWhile(_ >= 0).foreach(checksum.update(chunk, 0, _))
        in.getPos
      } finally in.close()
    if (checksum.getValue != segment.checksum) throw new ChecksumException("its checksum is wrong", 0)
    parquet.read(segment.path, length)
  }

  /** It tries again, since `forget` deletes every file that is unfinished. */
  def write(buffer: SegmentBuffer): Vector[Segment] = Disk.writing(location) {
    def stored(rows: Vector[SegmentBuffer.Entry], attemptsLeft: Int): Segment =
      try publish(draft(rows))
      catch { case _: IOException if attemptsLeft > 0 => stored(rows, attemptsLeft - 1) }
    buffer.segments.map(stored(_, MostAttempts - 1))
  }

  def draft(rows: Vector[SegmentBuffer.Entry]): Draft = {
    val (first, last, weight) = (rows.head.position, rows.last.position, rows.iterator.map(_.weight).sum)
    val (unfinished, checksum) = (Disk.unfinishedIn(folderOf(Segment.bucketOf(first, last))), new CRC32)
    discardingOnFailure(unfinished) {
      val out = disk.create(unfinished)
      try parquet.write(rows.iterator.map(_.row), new BufferedOutputStream(new CheckedOutputStream(out, checksum)))
      finally out.close()
    }
    val named = new Path(unfinished.getParent, Segment.name(first, last, weight, checksum.getValue))
    val segment = Segment(first, last, weight, checksum.getValue, named, System.currentTimeMillis)
    KnownPositions.remember(segment, rows.iterator.map(_.position).toArray)
    Draft(unfinished, segment)
  }

  def publish(draft: Draft): Segment = discardingOnFailure(draft.path) {
    if (!disk.files.rename(draft.path, draft.segment.path)) throw new IOException(s"${draft.path} could not be renamed")
    draft.segment
  }

  private def discardingOnFailure[T](unfinished: Path)(work: => T): T =
    try work
    catch {
      case failure: Throwable =>
        disk.discard(unfinished)
        throw failure
    }

  private def folderOf(bucket: Int) =
    new Path(folder, if (bucket == Segment.AnyBucket) "bucket=any" else f"bucket=$bucket%x")
}

private[internal] object SegmentStore {
  private val ChunkBytes = 1 << 16
  private val MostAttempts = 4

  /** A whole file that no reader sees yet, and what it will be. */
  final case class Draft(path: Path, segment: Segment)
}
