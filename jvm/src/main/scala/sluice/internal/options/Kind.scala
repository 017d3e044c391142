package sluice.internal.options

import java.util.Locale

import scala.util.Try

/** How an option's value is written.
  *
  * @param expected
  *   completes the sentence "The option must be ..."
  * @param keepsBlanks
  *   those at its ends are part of the value
  */
private[sluice] final class Kind[+T](
    val expected: String,
    val read: String => Option[T],
    val keepsBlanks: Boolean = false
) {
  def where(narrowed: String)(holds: T => Boolean): Kind[T] = new Kind(narrowed, read(_).filter(holds))
}

private[sluice] object Kind {
  private val Quantity = """(\d+(?:\.\d+)?)\s*([a-z]*)""".r
  private val switches = Set("true", "false", "on", "off", "yes", "no", "none", "null")
  private val millis = Map("ms" -> 1L, "s" -> 1000L, "m" -> 60000L, "min" -> 60000L, "h" -> 3600000L, "d" -> 86400000L)
  private val bytes = Map("" -> 1L, "b" -> 1L) ++ Seq("k", "m", "g", "t").zipWithIndex.flatMap { case (unit, power) =>
    Seq("", "b", "ib").map(suffix => (unit + suffix) -> (1L << (10 * (power + 1))))
  }

  private def lower(text: String) = text.toLowerCase(Locale.ROOT)

  private def quantity(units: Map[String, Long], least: Long, most: Long)(text: String): Option[Long] =
    lower(text) match {
      case Quantity(number, unit) =>
        units.get(unit).map(BigDecimal(number) * _).filter(n => n >= least && n <= most).map(_.toLong)
      case _ => None
    }

  val text: Kind[String] = new Kind("some text", Some(_).filter(_.nonEmpty))

  /** For an option that sounds like a switch, where `false` would turn it on under that name. */
  def name(expected: String, holds: String => Boolean = _ => true): Kind[String] =
    text.where(s"left out, or $expected")(value => holds(value) && !switches(lower(value)))

  val verbatim: Kind[String] = new Kind("some text", Some(_).filter(_.trim.nonEmpty), keepsBlanks = true)

  val list: Kind[Vector[String]] =
    new Kind("a list with commas", text => Some(text.split(',').map(_.trim).filter(_.nonEmpty).toVector))

  val boolean: Kind[Boolean] = new Kind("true or false", text => Try(text.toBoolean).toOption)

  val ratio: Kind[Double] =
    new Kind("a number from 0 to 1", text => Try(text.toDouble).toOption.filter(n => n >= 0 && n <= 1))

  val rate: Kind[Double] = new Kind(
    "a number from 0.001 to 1000000000",
    text => Try(BigDecimal(text).toDouble).toOption.filter(n => n >= 0.001 && n <= 1e9)
  )

  val money: Kind[Double] = new Kind(
    "a number from 0 to 1000000000, with no currency sign",
    text => Try(BigDecimal(text).toDouble).toOption.filter(n => n >= 0 && n <= 1e9)
  )

  /** In milliseconds. A bare number is refused, since seconds and milliseconds are equally likely. */
  val duration: Kind[Long] =
    new Kind(
      "a duration with its unit, such as 500ms, 30s or 5m, from 1ms to 365d",
      quantity(millis, 1, 365 * millis("d"))
    )

  /** A duration that may be years long. At that scale, a capital M is likelier to mean months than minutes. */
  val age: Kind[Long] = new Kind(
    "a duration with its unit, such as 30m, 12h or 90d, from 1ms to 36500d. Write months and years in days",
    text => quantity(millis, 1, 36500 * millis("d"))(text).filterNot(_ => text.trim.endsWith("M"))
  )

  def size(least: String, most: String): Kind[Long] = {
    def bound(text: String) = quantity(bytes, 0, Long.MaxValue)(text).get
    new Kind(s"a size such as 512k or 64m, from $least to $most", quantity(bytes, bound(least), bound(most)))
  }

  def whole(least: Int, most: Int): Kind[Int] = new Kind(
    s"a whole number from $least to $most",
    text => Try(BigDecimal(text).toIntExact).toOption.filter(n => n >= least && n <= most)
  )

  val count: Kind[Long] = new Kind(
    "a whole number from 1 to 1e15",
    text => Try(BigDecimal(text)).toOption.filter(n => n >= 1 && n <= 1e15 && n.isWhole).map(_.toLong)
  )

  /** `auto` reads as 0. */
  def autoOrUpTo(most: Int): Kind[Int] = {
    val number = whole(1, most)
    new Kind(s"auto or ${number.expected}", text => if (lower(text) == "auto") Some(0) else number.read(text))
  }

  def oneOf(choices: String*): Kind[String] =
    new Kind(s"one of ${choices.mkString(", ")}", text => choices.find(_.equalsIgnoreCase(text)))
}
