package sluice.internal.job

import java.util.Locale

import scala.collection.mutable

import com.fasterxml.jackson.core.{JsonParser, JsonProcessingException}
import com.fasterxml.jackson.core.JsonToken._

/** What one pass finds in JSON files, which Spark's reader does not tell.
  *
  * @param flaw
  *   why a file is not one object, or one array of them
  * @param examples
  *   the first value of each kind that each feature has
  */
private[job] final case class JsonProfile(
    hasArray: Boolean = false,
    flaw: Option[String] = None,
    examples: Vector[JsonProfile.Example] = Vector.empty
) {
  def merge(later: JsonProfile): JsonProfile = JsonProfile(
    hasArray || later.hasArray,
    flaw.orElse(later.flaw),
    examples ++ later.examples.filterNot(example => examples.exists(_.slot == example.slot))
  )

  /** Values of two kinds in one place of a feature, with the text first if one is. */
  def clash(path: JsonProfile.FieldPath): Option[(JsonProfile.Example, JsonProfile.Example)] =
    examples.filter(_.slot.path == path).sortBy(_.slot.kind != JsonProfile.Text).groupBy(_.slot.depth).collectFirst {
      case (_, found) if found.size > 1 => (found(0), found(1))
    }
}

private[job] object JsonProfile {

  /** The keys that lead to a feature, in lower case. */
  type FieldPath = Vector[String]

  /** @param depth
    *   how many of the feature's lists lie around the value
    */
  final case class Slot(path: FieldPath, depth: Int, kind: String)

  final case class Example(slot: Slot, shown: String, file: String, line: Int)

  private val Text = "text"
  private val ShownLength = 60

  def of(file: String, parser: JsonParser, features: Set[FieldPath]): JsonProfile =
    new Pass(file, parser, features).run()

  private final class Pass(file: String, parser: JsonParser, features: Set[FieldPath]) {
    private val wanted = features.flatMap(_.inits)
    private val examples = mutable.LinkedHashMap.empty[Slot, Example]
    private var flaw: Option[String] = None

    def run(): JsonProfile = {
      var hasArray = false
      try {
        hasArray = parser.nextToken() == START_ARRAY
        while (parser.hasCurrentToken) {
          if (parser.hasToken(START_ARRAY)) while (parser.nextToken() != END_ARRAY) row() else row()
          if (parser.nextToken() != null) note(s"has a second value on line $line")
        }
      } catch {
        case broken: JsonProcessingException =>
          note(s"is not valid JSON on line ${Option(broken.getLocation).fold(line)(_.getLineNr)}")
      }
      JsonProfile(hasArray, flaw, examples.values.toVector)
    }

    private def line: Int = parser.currentTokenLocation.getLineNr

    private def note(problem: => String): Unit = if (flaw.isEmpty) flaw = Some(s"$file $problem")

    private def row(): Unit = {
      if (!parser.hasToken(START_OBJECT)) note(s"has a row that is not an object on line $line")
      value(Vector.empty, 0)
    }

    private def value(path: FieldPath, depth: Int): Unit = {
      if (features(path)) remember(path, depth)
      parser.currentToken match {
        case START_OBJECT if wanted(path) =>
          while (parser.nextToken() == FIELD_NAME) {
            val key = parser.currentName.toLowerCase(Locale.ROOT)
            parser.nextToken()
            value(path :+ key, 0)
          }
        case START_ARRAY if wanted(path) => while (parser.nextToken() != END_ARRAY) value(path, depth + 1)
        case _ => parser.skipChildren(); ()
      }
    }

    private def remember(path: FieldPath, depth: Int): Unit = {
      def add(kind: String, shown: => String): Unit = {
        val slot = Slot(path, depth, kind)
        if (!examples.contains(slot)) examples(slot) = Example(slot, shown, file, line)
      }
      def text = parser.getText.take(ShownLength)
      parser.currentToken match {
        case VALUE_STRING if parser.getTextLength > 0 => add(Text, "\"" + text + "\"")
        case VALUE_NUMBER_INT | VALUE_NUMBER_FLOAT => add("number", text)
        case VALUE_TRUE | VALUE_FALSE => add("boolean", text)
        case START_ARRAY => add("list", "a list")
        case START_OBJECT => add("object", "an object")
        case _ => ()
      }
    }
  }
}
