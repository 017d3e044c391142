package sluice.internal.batch

/** The positions of keys from `first` to `last`. A batch holds rows of a narrow one. */
private[batch] final case class Span(first: Long, last: Long) {
  def covers(position: Long): Boolean = first <= position && position <= last

  def overlaps(from: Long, to: Long): Boolean = first <= to && from <= last
}

private[batch] object Span {
  val All: Span = Span(0, Long.MaxValue)

  /** Their parts from this position on. */
  def from(position: Long, spans: Seq[Span]): Seq[Span] =
    spans.filter(_.last >= position).map(span => span.copy(first = span.first.max(position)))
}
