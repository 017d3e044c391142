package sluice.internal.keyed

import java.util.PriorityQueue

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow

import sluice.internal.host.Host

/** Merges sorted parts through the local disk, in little memory however many they are. Equal rows keep their order.
  *
  * Spark's sort cannot do this job. The sort that takes these rows may hold nearly all the task's memory, and gives none
  * up while it is being filled. So another would spill many small files, and keep several MiB of buffers for each.
  */
private[keyed] final class MergeSort(fields: Int, column: Int, files: ScratchFiles) {
  private val MostOpenFiles = 32

  private val chunk = new Array[Byte](4096)

  /** It reads each part to its end before it asks for the next. */
  def apply(parts: Iterator[Iterator[InternalRow]]): Iterator[InternalRow] = {
    val stored = parts.map(new Part(_)).toVector
    if (stored.size <= MostOpenFiles) new Merged(stored) else apply(stored.grouped(MostOpenFiles).map(new Merged(_)))
  }

  private final class Part(rows: Iterator[InternalRow]) {
    var count = 0L
    val file: ScratchFiles#Scratch = files.write { out =>
      val task = Host.current.currentTask
      rows.foreach { each =>
        if (count % 1024 == 0 && task.isKilled) throw new InterruptedException("Sorting was cancelled.")
        val row = each.asInstanceOf[UnsafeRow]
        out.writeInt(row.getSizeInBytes)
        row.writeToStream(out, chunk)
        count += 1
      }
    }
  }

  private final class Reader(part: Part, val place: Int) extends Comparable[Reader] {
    private val in = part.file.open()
    private var bytes = Array.emptyByteArray
    private var unread = part.count
    val row = new UnsafeRow(fields)

    /** Moves to the next row, if there is one. */
    def advance(): Boolean = unread > 0 && {
      val size = in.readInt()
      if (size > bytes.length) bytes = new Array[Byte](size)
      in.readFully(bytes, 0, size)
      row.pointTo(bytes, size)
      unread -= 1
      if (unread == 0) part.file.delete()
      true
    }

    def compareTo(other: Reader): Int = {
      val order = java.lang.Long.compare(row.getLong(column), other.row.getLong(column))
      if (order != 0) order else place - other.place
    }
  }

  /** Each row is valid until the next. */
  private final class Merged(parts: Vector[Part]) extends Iterator[InternalRow] {
    private val waiting = new PriorityQueue[Reader]
    private var current: Reader = _
    private var unread = parts.map(_.count).sum
    for ((part, place) <- parts.zipWithIndex) enqueue(new Reader(part, place))

    def hasNext: Boolean = unread > 0

    def next(): InternalRow = {
      if (current != null) enqueue(current)
      current = waiting.remove()
      unread -= 1
      current.row
    }

    private def enqueue(reader: Reader): Unit = if (reader.advance()) waiting.add(reader)
  }
}
