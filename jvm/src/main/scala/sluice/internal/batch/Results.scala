package sluice.internal.batch

import java.io.{File, FileInputStream, RandomAccessFile}

import scala.collection.mutable
import scala.util.Try

import sluice.internal.provider.{Provider, RawJson}

/** An ended batch's lines, which lie on the local disk in any order. Only their places are in memory.
  *
  * @param mostLineBytes
  *   a longer line counts as damaged
  */
private[batch] final class Results(provider: Provider, record: Record, mostLineBytes: Long) extends AutoCloseable {
  private val ChunkBytes = 1 << 16

  private val files = mutable.Buffer.empty[(LocalFile, RandomAccessFile)]
  private val (fileOf, lengths) = (new Array[Byte](record.planned.lines), new Array[Int](record.planned.lines))
  private val starts = new Array[Long](record.planned.lines)
  private val servedLines = mutable.BitSet.empty
  private var unreadable = Vector.empty[String]
  private var foreignLines, answers = 0

  /** False if the provider no longer has it. */
  def add(result: String): Boolean = {
    val local = new LocalFile
    files += local -> new RandomAccessFile(local.file, "rw")
    provider.download(result, local.file) && { index(result, local.file); true }
  }

  /** Those that could not be read, by their names. */
  def damaged: Seq[String] = unreadable

  def found: Int = lengths.count(_ > 0)

  /** Those of the found that the provider has worked on. */
  def served: Int = servedLines.size

  def haveAnswer: Boolean = answers > 0

  /** They are the results of someone else's batch. */
  def areForeign: Boolean = foreignLines > 0 && found == 0

  def apply(line: Int): Option[Provider.Line] =
    if (lengths(line - 1) == 0) None
    else provider.lineOf(read(fileOf(line - 1).toInt, starts(line - 1), lengths(line - 1)))

  def close(): Unit = for ((local, open) <- files) closing(local)(_ => open.close())

  private def read(file: Int, start: Long, length: Int): RawJson = {
    val bytes = new Array[Byte](length)
    files(file)._2.seek(start)
    files(file)._2.readFully(bytes)
    new RawJson(bytes)
  }

  private def index(result: String, file: File): Unit = closing(new FileInputStream(file)) { in =>
    val chunk = new Array[Byte](ChunkBytes)
    var (start, position, number) = (0L, 0L, 0L)
    def endLine(end: Long): Unit = {
      number += 1
      // A lone carriage return is a blank line.
      if (end - start > 1 && (end - start > mostLineBytes || !note(start, (end - start).toInt)))
        unreadable :+= s"line $number of $result"
      start = end + 1
    }
    for (count <- Iterator.continually(in.read(chunk)).takeWhile(_ >= 0)) {
      var i = 0
      while (i < count) {
        if (chunk(i) == '\n') endLine(position + i)
        i += 1
      }
      position += count
    }
    endLine(position)
  }

  private def note(start: Long, length: Int): Boolean = {
    val json = read(files.size - 1, start, length)
    val id = json("custom_id").text
    val own = Try(id.drop(record.name.length + 1).toInt).toOption.filter { line =>
      line >= 1 && line <= lengths.length && id == Draft.lineId(record.name, line)
    }
    if (own.isEmpty && id.nonEmpty) foreignLines += 1
    def isAnswer(line: Provider.Line) = PartialFunction.cond(line) { case Provider.Served(200, _) => true }
    val outcome = provider.lineOf(json)
    if (outcome.exists(isAnswer)) answers += 1
    // Of two lines with one id, an answer counts.
    for (line <- own if outcome.nonEmpty && !apply(line).exists(isAnswer)) {
      fileOf(line - 1) = (files.size - 1).toByte
      starts(line - 1) = start
      lengths(line - 1) = length
      servedLines(line) = !outcome.contains(Provider.Unserved)
    }
    own.nonEmpty && outcome.nonEmpty
  }
}
