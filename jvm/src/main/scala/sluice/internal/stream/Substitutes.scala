package sluice.internal.stream

import java.util.Locale

import sluice.internal.lease.JobLimits
import sluice.internal.options._
import sluice.internal.options.RoutingOptions.{deployment, fallback, minConfidence, Primary}
import sluice.internal.protocol.{Confidence, Protocols, SharedOptions}
import sluice.internal.protocol.ChatProtocol.confidence
import sluice.internal.protocol.SharedOptions.params
import sluice.internal.security.OptionSecrets
import sluice.internal.text.Json

/** Gives each deployment and each fallback its settings: those of the scorer before it, with its own laid over them. */
private[sluice] object Substitutes {

  /** These hold for the scorer as a whole. */
  private val Shared: Seq[Key[Any]] = CacheOptions.keys ++ Seq(
    SharedOptions.outputType,
    FailureOptions.onError,
    FailureOptions.maxErrorRatio,
    FailureOptions.repeatable,
    FrameOptions.details,
    FrameOptions.replyHeaders,
    FrameOptions.progress,
    FrameOptions.route,
    FlowOptions.budgetRequests,
    FlowOptions.budgetTokens,
    FlowOptions.budgetCost
  )

  /** Deployments share their answers, so they must all be asked the same. */
  private val Question = Set("system", "prompt", "labels", "onNull", Confidence.name, minConfidence.name)

  private val Alternatives = "top_logprobs"

  private val Logins: Seq[Key[Any]] = {
    import SecurityOptions._
    Seq(bearerToken, basicUser, basicPassword, googleKeyFile) ++ keys.filter(_.name.startsWith("oauth")) ++
      AwsOptions.keys
  }

  /** Any header may be a credential, whatever its name. */
  private val OfOneHost: Seq[Key[Any]] = {
    import SecurityOptions._
    Logins ++ Seq(header, certFile, keyFile, keyPassword, allowHosts)
  }

  def areSet(settings: Settings): Boolean =
    settings.values.keys.exists(RoutingOptions.isNested) || Confidence.least(settings).nonEmpty

  def refuseOn(route: String, cure: String, settings: Settings): Unit =
    if (areSet(settings)) refuse(s"Deployments, a fallback and minConfidence do not work with $route. $cure")

  /** The scorer itself and then each fallback, each with its deployments. Empty for a scorer that stands alone. */
  def steps(scorer: Settings, hasText: Boolean): Vector[Vector[Settings]] = if (!areSet(scorer)) Vector.empty
  else {
    if (scorer(CacheOptions.batchApi)) refuseOn("batchApi", "Score in two steps, or leave batchApi out.", scorer)
    if (!scorer(FailureOptions.repeatable))
      refuseOn("repeatable=false", "A row may have been acted on, so it must go nowhere else.", scorer)
    val budgetId = JobLimits.budget(scorer).fold("")(_.id)
    from(scorer, "", hasText).map(_.map(_.copy(scorerId = scorer.scorerId, budgetId = budgetId)))
  }

  private def from(step: Settings, prefix: String, hasText: Boolean): Vector[Vector[Settings]] = {
    val head = step.copy(values = step.values.filterNot(pair => RoutingOptions.isNested(pair._1)))
    val members = step.family(deployment).groupBy(_._1.takeWhile(_ != '.')).toVector.sortBy(_._1)
    val others = members.map { case (name, options) =>
      val stated = options.map { case (key, value) => key.drop(name.length + 1) -> value }.toMap
      RoutingOptions
        .within(prefix + deployment.name + name)(deployed(head, name, stated, hasText))
        .copy(deployment = prefix + name)
    }
    val next = Some(step.family(fallback).toMap).filter(_.nonEmpty).toVector.flatMap { stated =>
      val own = prefix + fallback.name
      from(RoutingOptions.within(own)(fallingBack(head, stated, hasText)).copy(deployment = own.init), own, hasText)
    }
    (head +: others) +: next
  }

  private def deployed(first: Settings, name: String, stated: Map[String, String], hasText: Boolean): Settings = {
    if (Seq(Primary, fallback.name.init).exists(name.equalsIgnoreCase)) refuse("That name is taken. Choose another.")
    for (key <- stated.keys if Question(key) && !first.values.get(key).contains(stated(key)))
      refuse(s"Deployments share their answers, so they cannot differ in $key. Make this one a fallback.")
    // As its own, so that a protocol without a confidence is refused.
    val asked =
      first.values.filter(pair => Set(Confidence.name, minConfidence.name)(pair._1) && Confidence.isAsked(first))
    derived(first, asked ++ stated, hasText)
  }

  private def fallingBack(first: Settings, stated: Map[String, String], hasText: Boolean): Settings = {
    val model = SharedOptions.model
    val isOtherModel = stated.get(model.name).exists(!first.values.get(model.name).contains(_))
    if (isOtherModel && PriceOptions.keys.exists(first.isSet) && !hasAny(stated, PriceOptions.keys))
      refuse("It is another model, so the first one's prices would give a wrong cost. Give it a price of its own.")
    // Many large models have no log probabilities, and servers refuse their number unless they are asked for.
    val isAsked = hasAny(stated, Seq(confidence, minConfidence))
    val rest = first.values.get(params.name).filter(!isAsked && Json.hasMember(_, Alternatives))
    val values = first.values - minConfidence.name - confidence.name ++
      rest.map(params.name -> Json.without(_, Alternatives))
    derived(first.copy(values = values), stated, hasText)
  }

  private def derived(first: Settings, stated: Map[String, String], hasText: Boolean): Settings = {
    for (key <- Shared; value <- stated.get(key.name) if !first.get(key).exists(isSame(_, key.parse(value))))
      refuse(s"The option ${key.name} holds for the whole scorer. Set it there, and leave it out here.")
    val urls = stated.get(RoutingOptions.url.name).fold(first.urls)(RoutingOptions.url.parse(_).distinct)
    val own = stated -- Shared.map(_.name) - RoutingOptions.url.name
    val protocol = own.get(Protocols.option.name).map(Protocols.option.parse).getOrElse {
      val earlier = Protocols.shownBy(first.urls, hasText)
      if (earlier.nonEmpty) Protocols.refuseBase(urls)
      Protocols.shownBy(urls, hasText).filterNot(earlier.contains).getOrElse(Protocols.of(first)).name
    }
    val fixed = Map(Protocols.option.name -> protocol, SharedOptions.outputType.name -> first(SharedOptions.outputType))
    SettingsResolver.derive(urls, own, inherited(first, urls, own, protocol) ++ fixed, hasText)
  }

  private def inherited(first: Settings, urls: Vector[ServiceUrl], own: Map[String, String], protocol: String) = {
    val isElsewhere = !urls.map(_.origin).forall(first.urls.map(_.origin).contains)
    val logsIn = (SecurityOptions.Authorizations :+ AwsOptions.awsAccessKeyId.name).exists(own.contains)
    val dropped = Seq[(Boolean, Seq[Key[Any]])](
      isElsewhere -> OfOneHost,
      logsIn -> Logins.diff(Seq(AwsOptions.awsService, AwsOptions.awsRegion)),
      (urls != first.urls) -> Seq(FleetOptions.zones),
      (protocol != Protocols.of(first).name) -> Seq(params),
      hasAny(own, PriceOptions.keys) -> PriceOptions.keys
    ).filter(_._1).flatMap(_._2)
    val kept = first.values.filterNot { case (name, _) =>
      own.contains(name) || dropped.exists(_.isSetBy(name)) || (logsIn && SecurityOptions.Authorizations.contains(name))
    }
    if (isElsewhere && kept.get(params.name).exists(OptionSecrets.in(params.name, _).spots.nonEmpty))
      refuse("The option params holds a secret, which is not for this host. Give it params of its own.")
    kept
  }

  private def hasAny(options: Map[String, String], keys: Seq[Key[Any]]) = keys.exists(key => options.contains(key.name))

  private def isSame(one: Any, other: Any) =
    Set(one, other).map(_.toString.toLowerCase(Locale.ROOT).replace(" ", "")).size == 1
}
