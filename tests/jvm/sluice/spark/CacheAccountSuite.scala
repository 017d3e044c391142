package sluice.spark

import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.Files
import java.util.concurrent.atomic.AtomicInteger

import org.apache.spark.sql.functions.col

import sluice.Scorer
import sluice.internal.cache.Account
import sluice.sql.syntax._
import sluice.testing.{Reply, ScriptedServer}

/** Whose answers a scorer gets, and what it is told when it gets none. */
class CacheAccountSuite extends CacheSuite {
  private val id = Seq("id")

  /** It answers with all that a request says of its sender. */
  private def crm: ScriptedServer = serve { request =>
    val named = Seq("authorization", "cookie", "x-tenant", "x-api-key").flatMap(request.headers.get)
    Reply.text(200, (named :+ request.target).mkString(" "))
  }

  private def of(server: ScriptedServer, query: String = "") =
    Scorer(server.urlOf(s"/customers/{id}$query")).option("replyFormat", "text").option("cache", folder)

  private def record(by: Scorer) = spark.range(0, 1, 1, 2).score(by, id).head().getString(1)

  private final class SecretFile {
    private val path = newDirectory().resolve("secret")
    val place = s"file:$path"
    def holds(value: String): Unit = { Files.write(path, value.getBytes(UTF_8)); () }
  }

  for (option <- Seq("bearerToken", "header.Cookie", "header.X-Api-Key", "header.X-Tenant"))
    test(s"each value of $option has its own records, whether it is written or in a file") {
      val (server, file) = (crm, new SecretFile)
      for (name <- Seq("anna", "bert")) assertContains(record(of(server).option(option, name)), name)
      for (name <- Seq("cleo", "anna", "dora", "cleo")) {
        file.holds(name)
        assertContains(record(of(server).option(option, file.place)), name)
      }
      assertEquals(record(of(server)), "/customers/0")
      assertEquals(server.requests, 5)
    }

  test("so has each value of a reference in the URL") {
    val (server, file) = (crm, new SecretFile)
    for (member <- Seq("key", "tenant"); name <- Seq("anna", "bert", "anna")) {
      file.holds(name)
      assertEquals(record(of(server, s"?$member={${file.place}}")), s"/customers/0?$member=$name")
    }
    assertEquals(server.requests, 4)
  }

  test("a model's answers outlast its key, but not another header's value") {
    val file = new SecretFile
    val keyed = Scorer(s"${server.url}?key={${file.place}}").option("bearerToken", file.place).option("cache", folder)
    val sent = Seq("anna", "bert").map { name =>
      file.holds(name)
      (run(Seq(1), 1, keyed), run(Seq(1), 1, scorer.option("header.X-Tenant", file.place)))
    }
    assertEquals(sent, Seq(Vector(1) -> Vector(1), Vector.empty[Int] -> Vector(1)))
  }

  test("an OAuth client and an AWS key count by their names, and not by their secrets") {
    val (server, tokens) = (crm, new AtomicInteger)
    val login = serve(_ => Reply.json(s"""{"access_token": "token-${tokens.incrementAndGet()}"}"""))
    def oauth(name: String, secret: String) =
      Map("oauthTokenUrl" -> login.url, "oauthClientId" -> name, "oauthClientSecret" -> secret)
    def aws(name: String, secret: String) =
      Map(
        "awsService" -> "execute-api",
        "awsRegion" -> "eu-west-1",
        "awsAccessKeyId" -> name,
        "awsSecretAccessKey" -> secret
      )
    for (client <- Seq(oauth _, aws _)) {
      val found = Seq("anna" -> "one", "anna" -> "two", "bert" -> "two").map { case (name, secret) =>
        record(of(server).options(client(name, secret)))
      }
      assert(found(0) == found(1) && found(1) != found(2), found)
    }
    assertEquals(server.requests, 4)
  }

  test("the keys of a cluster's AWS role count by their account and the role's name") {
    def role(keyId: String, environment: (String, String)*) = Account.awsRole(keyId, environment.toMap)
    assertEquals(role("ASIAQNZGKIQY56JQ7WML"), role("ASIAQNZGKIQYZAAAAAAA"))
    val others = Seq(
      role("ASIAQNZGKIQY56JQ7WML"),
      role("ASIAQNZGKIQYA6JQ7WML"),
      role("ASIAQNZGKIQZ56JQ7WML"),
      role("ASIAQNZGKIQY56JQ7WML", "AWS_ROLE_ARN" -> "reader"),
      role("AKIAQNZGKIQY56JQ7WML"),
      role("AKIAQNZGKIQYZAAAAAAA")
    )
    assertEquals(others.distinct, others)
  }

  test("a scope stands for hosts and credentials, and for nothing else") {
    val (first, second) = (crm, crm)
    def scoped(server: ScriptedServer, token: String) =
      of(server, s"?api_key=$token").option("bearerToken", token).option("cacheScope", "acme")
    assertContains(record(scoped(first, "anna")), "anna")
    assertContains(record(scoped(second, "bert")), "anna")
    assertEquals(second.requests, 0)
    assertContains(record(scoped(second, "bert").option("cacheScope", "other")), "bert")
    assertContains(record(scoped(second, "bert").option("header.X-Tenant", "east")), "east")
  }

  test("a plain value under a name like a credential's still tells requests apart") {
    val server = crm
    for (query <- Seq("?key=customers", "?key=orders", "/token/0xAAAA1111", "/token/0xBBBB2222"))
      assertContains(record(of(server, query).option("cacheScope", "acme")), query)
  }

  test("a file that comes to name another OAuth client gets that client's token") {
    val (server, file, tokens) = (crm, new SecretFile, new AtomicInteger)
    val login = serve(_ => Reply.json(s"""{"access_token": "token-${tokens.incrementAndGet()}"}"""))
    val client = Map("oauthTokenUrl" -> login.url, "oauthClientId" -> file.place, "oauthClientSecret" -> "one")
    for ((name, token) <- Seq("anna" -> "token-1", "bert" -> "token-2")) {
      file.holds(name)
      assertContains(record(of(server).options(client)), token)
    }
  }

  test("a second URL draws a warning before the first request, and its cure works") {
    run(0 until 5)
    val other = serve()
    val both = Scorer(server.url, other.url).option("cache", folder)
    Warnings.during { log =>
      @volatile var atFirstRequest = Option.empty[String]
      fault = _ => { atFirstRequest = atFirstRequest.orElse(Some(log.toString)); None }
      other.handler = server.handler
      assertEquals(run(Seq(0), 1, both), Vector(0))
      assertContains(atFirstRequest.get, "differs in: hosts.", "set cacheScope", "run once with the earlier")
    }
    Warnings.during { log =>
      for (cured <- Seq(scorer, both)) assertEquals(run(0 until 5, 1, cured.option("cacheScope", "x")), Vector.empty)
      assertEquals(log.toString, "")
    }
    assertEquals(run(Seq(0), 1, scorer.option("cacheScope", "y")), Vector(0), "only one scope takes them over")
  }

  test("so does a renamed column, and any other change is named") {
    run(0 until 5)
    val renamed = table(5).select(col("vector").as("features"))
    def warning(action: => Any) = Warnings.during { log => action; log.toString }
    val aboutName = warning(renamed.score(scorer, Seq("features")).collect())
    assertContains(aboutName, "differs in: feature names.", "sendAs")
    assert(!aboutName.contains("cacheScope"))
    assertContains(warning(run(Seq(1), 1, scorer.option("width", 4))), "differs in: width.")
    val cured = table(5).select(col("vector").as("x")).score(scorer.option("sendAs.x", "vector"), Seq("x"))
    assertEquals(sentBy(cured.collect()), Vector.empty)
  }

  test("answers that came after the account changed in mid-query are not stored as the first one's") {
    val file = new SecretFile
    val tenant = scorer.option("header.X-Tenant", file.place)
    file.holds("anna")
    fault = _ => { file.holds("bert"); None }
    Warnings.during { log =>
      run(0 until 5, 1, tenant)
      assertContains(log.toString, "does not keep", "cacheScope")
    }
    fault = _ => None
    file.holds("anna")
    assertEquals(run(0 until 5, 1, tenant), (0 until 5).toVector)
  }

  test("a higher maxTokens pays only for the answers that were cut off") {
    val model = serve { request =>
      val isCut = request.text.contains("long") && !request.text.contains("500")
      Reply.json(s"""{"choices":[{"message":{"content":"a"},"finish_reason":"${if (isCut) "length" else "stop"}"}]}""")
    }
    val chat = Scorer(model.urlOf("/v1/chat/completions")).option("cache", folder).option("onError", "keep")
    val rows = spark.range(200).selectExpr("concat(IF(id % 25 = 0, 'long ', 'short '), id) AS text")
    def unanswered(cap: Long) = rows.score(chat.option("maxTokens", cap), Seq("text")).where("score IS NULL").count()
    assertEquals((unanswered(50), model.requests), (8L, 200))
    assertEquals((unanswered(500), model.requests), (0L, 208))
  }
}
