package sluice.internal.batch

import java.io.{BufferedOutputStream, File, FileOutputStream}
import java.nio.charset.StandardCharsets.UTF_8

import org.apache.spark.sql.catalyst.InternalRow

import sluice.internal.cache.Cache
import sluice.internal.provider.Provider

/** A batch that has been written and not sent.
  *
  * @param rest
  *   the position of the first row that did not fit
  */
private[batch] final case class Draft(
    lines: Int,
    tokens: Double,
    most: Amount,
    span: Span,
    headers: Seq[String],
    rest: Option[Long]
)

private[batch] object Draft {
  def lineId(name: String, line: Int): String = s"$name-$line"

  /** Writes as many requests as fit to `file`, and their rows to the batch's folder. One always fits. */
  def write(
      cache: Cache,
      name: String,
      layout: Provider.Layout,
      requests: Iterator[Lines.Request],
      mostTokens: Double,
      file: File
  ): Option[Draft] = if (!requests.hasNext) None
  else
    closing(new BufferedOutputStream(new FileOutputStream(file), 1 << 16)) { out =>
      val (mostLines, mostBytes) = Provider.limits(cache.spec.settings)
      val (rows, ahead) = (new SegmentSink(cache.batches.get.rowsOf(name)), requests.buffered)
      val (first, headers) = (ahead.head.input.position, ahead.head.headers.split("\r\n").toList)
      var (lines, tokens, most, last, bytes) = (0, 0.0, Amount(), first, 0L)
      def put(part: Array[Byte]): Unit = { out.write(part); bytes += part.length }
      def fits(next: Lines.Request) = lines < mostLines && tokens + next.likelyTokens <= mostTokens &&
        bytes + next.body.length + Lines.LayoutBytes <= mostBytes
      put(layout.start.getBytes(UTF_8))
      while (ahead.hasNext && (lines == 0 || fits(ahead.head))) {
        val request = ahead.next()
        put(((if (lines == 0) "" else layout.between) + layout.before(lineId(name, lines + 1))).getBytes(UTF_8))
        put(inOneLine(request.body))
        put(layout.after.getBytes(UTF_8))
        lines += 1
        tokens += request.likelyTokens
        most += request.most
        last = request.input.position
        request.input.value.setInt(0, lines)
        rows.add(request.input.key, cache.now, InternalRow(request.input.value))
      }
      put(layout.end.getBytes(UTF_8))
      rows.finish()
      val rest = if (ahead.hasNext) Some(ahead.head.input.position) else None
      Some(Draft(lines, tokens, most, Span(first, last), headers, rest))
    }

  /** In JSON a line break can only be a blank, such as one in `params`. */
  private def inOneLine(json: Array[Byte]): Array[Byte] = {
    var i = 0
    while (i < json.length) {
      if (json(i) == '\n' || json(i) == '\r') json(i) = ' '
      i += 1
    }
    json
  }
}
