package sluice.internal.stream

import java.nio.charset.StandardCharsets.UTF_8

import sluice.internal.options.{AllowedHosts, AwsOptions, FlowOptions, Key, Proxies, Secret, ServiceUrl, Settings}
import sluice.internal.options.SecurityOptions._
import sluice.internal.protocol.Protocols
import sluice.internal.security.Credentials
import sluice.internal.stream.ShellWords._

/** A request as a command for a POSIX shell, with no secret in it. */
private[sluice] object CurlCommand {
  // Linux takes no longer argument, but the shell's own printf does.
  private val MostArgumentBytes = 100000

  def apply(request: Sample, shell: ShellWords): String = {
    val settings = shell.settings
    val url = settings.urls.find(url => url.isColumn || request.url.startsWith(s"${url.origin}/")).get
    val isOwn = !url.isColumn || AllowedHosts.ownOrigin(settings).exists(own => request.url.startsWith(s"$own/"))
    val isGzip = settings(FlowOptions.requestCompression) == "gzip"
    val text = new String(request.body, UTF_8)
    val isPlain = !isGzip && request.body.length <= MostArgumentBytes && text.forall(isShown)
    val mediaType = request.headers.collectFirst {
      case (name, value) if name.equalsIgnoreCase("content-type") => value
    }
    val escape = mediaType.mkString match {
      case form if form.contains("urlencoded") => PercentEncoded
      case parts if parts.startsWith("multipart/") => Verbatim
      case _ => InJson
    }
    val (before, body) =
      if (request.body.isEmpty) ("", None)
      else if (isPlain) ("", Some(s"--data-raw ${shell.word(text, escape)}"))
      else (s"${shell.printed(request.body, escape)} |${if (isGzip) " gzip |" else ""}\n", Some("--data-binary @-"))
    val lines = headers(request, shell).collect {
      case (name, line) if isOwn || AllowedHosts.isForAnyHost(name) => s"-H $line"
    }
    val flags =
      lines ++ login(settings).filter(_ => isOwn) ++ signing(settings, url) ++ connection(settings, url) ++ body
    // With -X, curl would wait for a body.
    val method = if (request.method == "HEAD") "--head" else s"-X ${request.method}"
    before + (s"curl -sS $method --globoff ${shell.url(request.url)}" +: flags).mkString(" \\\n  ")
  }

  /** Whether a terminal shows it, and a paste keeps it. U+FFFD stands for bytes that are no UTF-8. */
  private def isShown(letter: Char) =
    !(letter.isControl || letter.getType == Character.FORMAT || letter == '\uFFFD')

  private def headers(request: Sample, shell: ShellWords): Seq[(String, String)] = {
    val settings = shell.settings
    def line(name: String, value: String) =
      // That is how curl spells an empty header.
      if (value.isEmpty) quoted(s"$name;")
      else if (value.forall(isShown)) shell.word(s"$name: $value", Verbatim)
      else "\"$(" + shell.printed(s"$name: $value".getBytes(UTF_8), Verbatim) + ")\""
    val filledByRows = Protocols.of(settings).headerTemplates(settings).toMap
    val named = settings.family(header).filterNot(own => filledByRows.contains(own._1)).map {
      case (name, _: Secret.Literal | _: Secret.Mixed) => name -> line(name, shell.marked(header.name + name))
      case (name, place) => name -> (quoted(s"$name: ") + expansion(place, name))
    } ++ Credentials.acceptForSageMaker(settings).map("accept" -> line("accept", _))
    val written = request.headers.filterNot(own => named.exists(_._1.equalsIgnoreCase(own._1)))
    val token = settings
      .get(bearerToken)
      .map(expansion(_, "bearer_token"))
      .orElse(Some(variable("access_token")).filter(_ => fetchesTokens(settings)))
    written.map { case (name, value) => name -> line(name, value) } ++ named ++
      token.map(word => "authorization" -> (quoted("Authorization: Bearer ") + word))
  }

  private def login(settings: Settings): Option[String] = settings.get(basicUser).map { user =>
    s"--user ${expansion(user, "basic_user")}:${settings.get(basicPassword).fold("")(expansion(_, "basic_password"))}"
  }

  private def signing(settings: Settings, url: ServiceUrl): Seq[String] =
    AwsOptions.scope(settings, url).toSeq.flatMap { scope =>
      def key(option: Key[Secret], usual: String) =
        settings.get(option).fold(expanded(s"$usual:?"))(expansion(_, usual))
      val id = key(AwsOptions.awsAccessKeyId, "AWS_ACCESS_KEY_ID")
      // curl leaves out a header that has no value.
      val token =
        settings
          .get(AwsOptions.awsSessionToken)
          .fold(expanded("AWS_SESSION_TOKEN:-"))(expansion(_, "AWS_SESSION_TOKEN"))
      Seq(
        s"--aws-sigv4 aws:amz:${scope.replace('/', ':')} --user $id:${key(AwsOptions.awsSecretAccessKey, "AWS_SECRET_ACCESS_KEY")}",
        s"-H 'x-amz-security-token: '$token"
      )
    }

  private def connection(settings: Settings, url: ServiceUrl): Seq[String] = {
    val files = Seq("--cacert" -> caFile, "--cert" -> certFile, "--key" -> keyFile).flatMap { case (flag, option) =>
      settings.get(option).map(path => s"$flag ${quoted(path)}")
    }
    val proxy = Proxies.choose(settings, url).toSeq.flatMap { chosen =>
      val user = settings.get(proxyUser).fold(variable("proxy_user")) {
        case Secret.Literal(name) => quoted(name)
        case other => expansion(other, "proxy_user")
      }
      val password = settings.get(proxyPassword).fold(variable("proxy_password"))(expansion(_, "proxy_password"))
      val host = if (chosen.address.host.contains(':')) s"[${chosen.address.host}]" else chosen.address.host
      s"--proxy ${quoted(s"http://$host:${chosen.address.port}")}" +: chosen.login
        .map(_ => s"--proxy-user $user:$password")
        .toSeq
    }
    files ++ settings.get(keyPassword).map("--pass " + expansion(_, "key_password")) ++ proxy
  }
}
