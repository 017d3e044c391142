package sluice.internal.call

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.analysis.UnresolvedAlias
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Project}
import org.apache.spark.unsafe.types.UTF8String

/** `f(TABLE(t), 'a', b => 'c / 100', outputCol => 'p')`, which does what `score` does. The features are texts, because
  * Spark resolves no argument against the table.
  */
private[sluice] final class TableFunction(builder: CallBuilder, defaultOutputCol: String)
    extends (Seq[Expression] => LogicalPlan) {
  def apply(arguments: Seq[Expression]): LogicalPlan = {
    val table = arguments.headOption.collect { case argument: FunctionTableSubqueryArgumentExpression => argument.plan }
    val rows = table.getOrElse(refuse("Its first argument must be a table"))
    val (names, given) = arguments.tail.partition {
      case NamedArgumentExpression(name, _) => name.equalsIgnoreCase("outputCol")
      case _ => false
    }
    val outputCol = names.lastOption.fold(defaultOutputCol)(named => text(named.children.head))
    if (rows.output.exists(_.name.equalsIgnoreCase(outputCol)))
      refuse(s"The table already has a column '$outputCol', so choose another outputCol")
    val features = given.map {
      case NamedArgumentExpression(name, value) => NamedArgumentExpression(name, parsed(value))
      case value => parsed(value)
    }
    val call = UnresolvedCall.of(builder.addingColumn(outputCol), if (given.isEmpty) rows.output else features)
    Project(rows.output :+ UnresolvedAlias(call), rows)
  }

  private def parsed(value: Expression) = SparkSession.active.sessionState.sqlParser.parseExpression(text(value))

  private def text(value: Expression): String =
    Some(value).filter(_.foldable).map(_.eval()).collect { case text: UTF8String => text.toString }.getOrElse {
      refuse("Its features and outputCol must be in quotes")
    }

  private def refuse(problem: String): Nothing = throw new RefusedCall(
    s"Cannot call ${builder.name}: $problem, as in ${builder.name}(TABLE(customers), 'contract', " +
      "monthly => 'cents / 100', outputCol => 'p')."
  )
}
