package sluice.internal.stream

import sluice.internal.options.{
  refuse,
  AwsOptions,
  CacheOptions,
  FailureOptions,
  FleetOptions,
  FlowOptions,
  FrameOptions,
  Key,
  KeyGroup,
  PriceOptions,
  RoutingOptions,
  SecurityOptions,
  UnknownOption
}
import sluice.internal.protocol.ProtocolOptions
import sluice.internal.security.OptionSecrets

/** The table of all options. */
private[sluice] object OptionTable {
  val groups: Vector[KeyGroup] =
    Vector(
      ProtocolOptions,
      FrameOptions,
      CacheOptions,
      FlowOptions,
      PriceOptions,
      FailureOptions,
      RoutingOptions,
      FleetOptions,
      SecurityOptions,
      AwsOptions
    )

  private val all = groups.flatMap(_.keys)

  /** The option that `name` sets, in any letter case. */
  def keyOf(name: String): Key[Any] =
    all.find(_.isSetBy(name)).getOrElse(refuse(UnknownOption.message(name, all.map(_.name))))

  /** The pair with its name spelled as declared, once the value is known to parse. */
  def checked(name: String, value: String): (String, String) = spelled(name, _.parse(value)) -> value

  /** `name` as declared, once `check` has passed its option. */
  def spelled(name: String, check: Key[Any] => Any = _ => ()): String = {
    val (owner, own) = RoutingOptions.split(String.valueOf(name).trim)
    RoutingOptions.within(owner) {
      val key = keyIn(owner, own)
      check(key)
      val member = own.drop(key.name.length)
      owner + key.name + (if (key eq SecurityOptions.header) SecurityOptions.headerName(member) else member)
    }
  }

  /** Like `checked`, for an option from a place that other people can read. */
  def checkedInPublic(name: String, value: String): (String, String) = {
    val pair = checked(name, value)
    OptionSecrets.refuseLiteral(s"The option ${pair._1}", OptionSecrets.in(pair._1, pair._2))
    pair
  }

  def shown(values: Map[String, String]): Seq[String] =
    values.toSeq.sorted.map { case (name, value) =>
      val (owner, own) = RoutingOptions.split(name)
      val key = keyIn(owner, own)
      val text =
        if (key eq RoutingOptions.url) RoutingOptions.url.parse(value).mkString(",")
        else if (key.secret) "***"
        else OptionSecrets.in(name, value).masked
      s"$name=$text"
    }

  private def keyIn(owner: String, name: String): Key[Any] =
    if (owner.nonEmpty && RoutingOptions.url.isSetBy(name)) RoutingOptions.url
    else if (!RoutingOptions.isNested(name)) keyOf(name)
    else if (owner.contains(RoutingOptions.deployment.name))
      refuse("A deployment has no deployments and no fallback of its own. Set them beside it.")
    else
      refuse(
        "A deployment's option is written like deployment.west.url, with a name of letters, digits, '_' and '-' in " +
          "the middle."
      )
}
