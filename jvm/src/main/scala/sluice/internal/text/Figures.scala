package sluice.internal.text

import java.util.Locale

/** Numbers for a person to read. */
private[sluice] object Figures {
  def number(count: Long): String = "%,d".formatLocal(Locale.ROOT, count)
  def tenths(value: Double): String = "%.1f".formatLocal(Locale.ROOT, value)

  def rate(value: Double): String = if (value < 10) tenths(value) else number(math.round(value))

  /** To the cent, and to three digits where it is small. */
  def money(amount: Double): String = {
    val decimals = if (amount >= 1 || amount < 1e-9) 2 else 2 - math.floor(math.log10(amount)).toInt
    s"%,.${decimals}f".formatLocal(Locale.ROOT, amount).replaceFirst("""(\.\d\d+?)0+$""", "$1")
  }

  def duration(seconds: Double): String = math.ceil(seconds).toLong match {
    case whole if whole < 60 => s"$whole s"
    case whole if whole < 3600 => s"${whole / 60} min ${whole % 60} s"
    case whole => s"${whole / 3600} h ${whole % 3600 / 60} min"
  }
}
