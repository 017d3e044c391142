package sluice.internal.cache

import java.util.UUID

import org.apache.hadoop.fs.Path

/** An immutable file of answers in the order of their positions.
  *
  * @param weight
  *   about the memory that its rows take
  * @param checksum
  *   the file's CRC-32
  * @param modified
  *   the file's time in milliseconds, which is that of its answers in format 1
  */
private[internal] final case class Segment(
    first: Long,
    last: Long,
    weight: Long,
    checksum: Long,
    path: Path,
    modified: Long
) {
  def covers(position: Long): Boolean = first <= position && position <= last

  def bucket: Int = Segment.bucketOf(first, last)
}

private[internal] object Segment {
  val MostWeight: Long = 16L << 20

  /** The bucket of the light segments that span several, so that a few answers make one file and not sixteen. */
  val AnyBucket = 16

  private val Name = """([0-9a-f]{15})-([0-9a-f]{15})-(\d{1,18})-([0-9a-f]{8})-[0-9a-f]+\.parquet""".r

  def bucketOf(first: Long, last: Long): Int =
    if (Position.bucket(first) == Position.bucket(last)) Position.bucket(first) else AnyBucket

  def name(first: Long, last: Long, weight: Long, checksum: Long): String =
    f"$first%015x-$last%015x-${weight.toString}-$checksum%08x-${UUID.randomUUID.toString.replace("-", "")}.parquet"

  def at(path: Path, modified: Long): Option[Segment] = Some(path.getName).collect {
    case Name(first, last, weight, checksum) =>
      def hex(digits: String) = java.lang.Long.parseLong(digits, 16)
      Segment(hex(first), hex(last), weight.toLong, hex(checksum), path, modified)
  }
}
