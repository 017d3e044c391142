package sluice.internal.text

import scala.util.Try

import com.eclipsesource.json.{Json => Parser, JsonHandler, JsonParser, ParseException}

/** The little JSON that the JVM reads. Sluice runs without Spark too, and so cannot count on Spark's Jackson. */
private[sluice] object Json {

  /** An object's member whose value is a string or a number.
    *
    * @param depth
    *   the number of objects around it
    */
  final case class Member(name: String, value: String, isString: Boolean, depth: Int)

  def isObject(text: String): Boolean = text.trim.startsWith("{") && parse(text, new JsonHandler[AnyRef, AnyRef] {})

  /** None unless it is a list of strings. */
  def strings(text: String): Option[Vector[String]] = Try {
    val list = Parser.parse(text).asArray
    Vector.tabulate(list.size)(list.get(_).asString)
  }.toOption

  /** Of a text that [[isObject]]. Dots in `path` lead into its objects. */
  def hasMember(text: String, path: String): Boolean = path
    .split('.')
    .foldLeft(Option(Parser.parse(text)))((at, key) => at.filter(_.isObject).flatMap(o => Option(o.asObject.get(key))))
    .nonEmpty

  /** Of a text that [[isObject]]. */
  def without(text: String, member: String): String = Parser.parse(text).asObject.remove(member).toString

  /** The outermost first. Where the text stops being JSON, those before that point. */
  def members(text: String): Vector[Member] = {
    val collector = new MemberCollector
    parse(text.stripPrefix("\uFEFF"), collector)
    collector.found.sortBy(_.depth)
  }

  private def parse(text: String, handler: JsonHandler[AnyRef, AnyRef]): Boolean =
    try {
      new JsonParser(handler).parse(text)
      true
    } catch { case _: ParseException => false }

  private final class MemberCollector extends JsonHandler[AnyRef, AnyRef] {
    var found = Vector.empty[Member]
    private var depth = 0
    private var name: Option[String] = None

    override def startObject(): AnyRef = { depth += 1; None }
    override def endObject(unused: AnyRef): Unit = depth -= 1
    override def startObjectValue(unused: AnyRef, key: String): Unit = name = Some(key)
    override def startArrayValue(unused: AnyRef): Unit = name = None
    override def endString(value: String): Unit = add(value, isString = true)
    override def endNumber(value: String): Unit = add(value, isString = false)

    private def add(value: String, isString: Boolean): Unit = found ++= name.map(Member(_, value, isString, depth))
  }
}
