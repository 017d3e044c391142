package sluice.internal.options

import java.net.InetAddress

import scala.util.Try

/** The addresses that share their first `bits` bits with `first`, and the zone that they lie in. */
private[sluice] final case class AddressRange(first: InetAddress, bits: Int, zone: String) {
  private def prefix(address: InetAddress) = BigInt(1, address.getAddress) >> (address.getAddress.length * 8 - bits)

  def contains(address: InetAddress): Boolean =
    address.getAddress.length == first.getAddress.length && prefix(address) == prefix(first)
}

private[sluice] object AddressRange {
  // Only literals match, so that reading an option never asks DNS.
  private val Octet = """(?:25[0-5]|2[0-4]\d|1?\d?\d)"""
  private val Entry = raw"""($Octet(?:\.$Octet){3}|[0-9a-fA-F]*:[0-9a-fA-F:.]+)/(\d{1,3})\s*=\s*(\S.*)""".r

  private def parse(entry: String): Option[AddressRange] = entry match {
    case Entry(address, bits, zone) =>
      Try(AddressRange(InetAddress.getByName(address), bits.toInt, zone)).toOption
        .filter(range => range.bits <= range.first.getAddress.length * 8)
    case _ => None
  }

  /** False unless `range` is like 10.0.0.0/8 and `host` is an address. */
  def covers(range: String, host: String): Boolean =
    parse(s"$range=-").exists(block => parse(s"$host/0=-").exists(literal => block.contains(literal.first)))

  val table: Kind[Vector[AddressRange]] = new Kind(
    "a list such as 10.1.0.0/16=east,10.2.0.0/16=west",
    Kind.list.read(_).map(_.map(parse)).filter(all => all.nonEmpty && all.forall(_.isDefined)).map(_.flatten)
  )
}
