package sluice.internal.frame

import scala.util.Random

/** A sample in which an item's chance grows with its size, so that the few long texts which hold most of a table's
  * tokens are in it. This is priority sampling (Duffield, Lund and Thorup), with a line fitted through the sample.
  */
private[sluice] final case class SizeSample[A](count: Long, totalSize: Double, top: Vector[SizeSample.Item[A]]) {
  import SizeSample._

  def +(other: SizeSample[A]): SizeSample[A] =
    SizeSample(count + other.count, totalSize + other.totalSize, best(top ++ other.top))

  def items: Vector[A] = top.take(Items).map(_.value)

  /** The total over all items of what was `measured` for each of `items`.
    *
    * @param unusual
    *   so many of the first measurements stand for no other item
    */
  def total(measured: Vector[Double], unusual: Int = 0): Double = {
    val threshold = top.lift(Items).fold(0.0)(_.priority)
    val sizes = top.take(Items).map(_.size)
    val (once, usual) = sizes.indices.splitAt(unusual)
    // How many items each stands for.
    val weights = sizes.map(size => (threshold / size).max(1))
    def mean(value: Int => Double) = usual.map(i => weights(i) * value(i)).sum / usual.map(weights).sum
    val (meanSize, meanValue) = (mean(sizes), mean(measured))
    val variance = mean(i => math.pow(sizes(i) - meanSize, 2))
    val slope = if (variance < 1e-6) 0 else mean(i => (sizes(i) - meanSize) * (measured(i) - meanValue)) / variance
    val excess = once.map(i => measured(i) - meanValue - slope * (sizes(i) - meanSize)).sum
    if (sizes.isEmpty) 0 else (count * meanValue + slope * (totalSize - count * meanSize) + excess).max(0)
  }
}

private[sluice] object SizeSample {
  val Items = 100

  final case class Item[A](value: A, size: Double, priority: Double)

  def empty[A]: SizeSample[A] = SizeSample(0, 0, Vector.empty)

  /** Sizes are above 0. */
  def of[A](all: Iterator[(A, Double)], random: Random): SizeSample[A] =
    all.foldLeft(empty[A]) { case (SizeSample(count, totalSize, top), (value, size)) =>
      val priority = size / (1 - random.nextDouble())
      val isIn = top.size <= Items || priority > top.last.priority
      SizeSample(count + 1, totalSize + size, if (isIn) best(top :+ Item(value, size, priority)) else top)
    }

  // The one beyond the sample sets the threshold.
  private def best[A](items: Vector[Item[A]]) = items.sortWith(_.priority > _.priority).take(Items + 1)
}
