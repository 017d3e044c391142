package sluice.internal.stream

/** The function that `mapPartitions` gets. It is a class of its own so that an optimizer rule can find it in a query. */
private[sluice] final class PartitionScorer[In, Out](
    plan: StreamPlan,
    score: (StreamPlan, Iterator[In]) => Iterator[Out]
) extends (Iterator[In] => Iterator[Out])
    with Serializable {
  def apply(rows: Iterator[In]): Iterator[Out] = score(plan, rows)

  def startsSmall: Boolean = plan.startsSmall

  def startingSmall(small: Boolean): PartitionScorer[In, Out] =
    if (small == startsSmall) this else new PartitionScorer(plan.copy(startsSmall = small), score)
}
