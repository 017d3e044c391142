package sluice.internal.frame

import java.nio.charset.StandardCharsets.US_ASCII
import java.time.{Instant, LocalDate, LocalDateTime, ZoneId, ZoneOffset}
import java.time.format.DateTimeFormatter
import java.time.temporal.ChronoUnit.MICROS

import org.apache.spark.sql.SparkSession

/** The values that travel as text, written alike by both routes. */
private[sluice] object ValueText {
  // Always six digits: pandas takes the format of a whole column from its first value.
  private val WallClock = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSSSS", java.util.Locale.ROOT)

  /** A whole value has no fraction, or an id in a decimal(38,10) would pass for a number that may be rounded. */
  def decimal(value: java.math.BigDecimal): Array[Byte] = {
    val text = value.toPlainString
    val lastNonZero = text.lastIndexWhere(_ != '0')
    (if (value.scale > 0 && text.charAt(lastNonZero) == '.') text.take(lastNonZero) else text).getBytes(US_ASCII)
  }

  def date(value: LocalDate): Array[Byte] = value.toString.getBytes(US_ASCII)
  def wallClock(value: LocalDateTime): Array[Byte] = WallClock.format(value).getBytes(US_ASCII)
  def instant(epochMicros: Long): Array[Byte] = wallClock(inUtc(epochMicros)) :+ 'Z'.toByte

  def inUtc(epochMicros: Long): LocalDateTime = inZone(epochMicros, ZoneOffset.UTC)

  def inZone(epochMicros: Long, zone: ZoneId): LocalDateTime =
    LocalDateTime.ofInstant(Instant.EPOCH.plus(epochMicros, MICROS), zone)

  def zoneOf(session: SparkSession): ZoneId = zoneNamed(session.conf.get("spark.sql.session.timeZone"))

  /** As Spark reads it, which also takes `PST` and `+8:0`. */
  def zoneNamed(name: String): ZoneId =
    ZoneId.of(name.replaceFirst("([+-])(\\d):", "$10$2:").replaceFirst(":(\\d)$", ":0$1"), ZoneId.SHORT_IDS)
}
