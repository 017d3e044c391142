package sluice.internal.protocol

import sluice.internal.wire
import sluice.internal.options.Kind

/** The options that tell Sluice which 2xx replies are no answer. */
private[sluice] object ReplyConditions {
  private val Condition = """([^=!<>/]+?)\s*==?\s*(.*)""".r
  private val Quoted = """(["'])([^"']*)\1""".r
  // A pattern, or several conditions joined in another way, would never match.
  private val NotLiteral = """(?i)[|;&*=]|\s(or|and)\s""".r

  private val conditions = new Kind[Vector[String]](
    "PATH=VALUE, or several with commas between them, such as status=PENDING,job.done=false. Put a value in quotes if it holds | ; & * = or the words and, or",
    text => Some(text.split(',').map(_.trim).filter(_.nonEmpty).toVector).filter(_.forall(parse(_).isDefined))
  )

  val retryWhen: ProtocolKey[Vector[String]] = ProtocolKey("retryWhen", conditions)(
    "Conditions that make Sluice ask again after a 2xx reply, until `retryDeadline` has passed. Write each as " +
      "`PATH=VALUE`, with commas between them, such as `status=PENDING,job.done=false`. A reply need only meet one."
  )((config, all) => config.setRetryWhen(all.flatMap(parse).toArray))

  val errorWhen: ProtocolKey[Vector[String]] = ProtocolKey("errorWhen", conditions)(
    "Conditions that turn a 2xx reply into an error for its row, such as `found=false`. Write them as for " +
      "`retryWhen`. A reply need only meet one."
  )((config, all) => config.setErrorWhen(all.flatMap(parse).toArray))

  private def isLiteral(value: String) = Quoted.pattern.matcher(value).matches || NotLiteral.findFirstIn(value).isEmpty

  private def parse(text: String): Option[wire.ConditionT] = Some(text).collect {
    case Condition(path, value) if path.split("\\.", -1).forall(_.nonEmpty) && isLiteral(value) =>
      val condition = new wire.ConditionT
      condition.setPath(path.stripPrefix("$.").replaceAll("""\[(\d+|\*)]""", ".$1").stripPrefix(".").split('.'))
      condition.setValue(Some(value).collect { case Quoted(_, inner) => inner }.getOrElse[String](value))
      condition.setText(text)
      condition
  }
}
