package sluice.internal.plan

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical._

/** `input_file_name()` and its kin tell which file the scan has reached, and scoring reads ahead of the row that it
  * emits. So they are evaluated below the node, and travel with the row.
  */
private[plan] object PushDownInputFile {
  def apply(plan: LogicalPlan): LogicalPlan = plan.transformDown {
    case project: Project => hoisted(project).getOrElse(project)
    case filter: Filter => hoisted(filter).fold[LogicalPlan](filter)(Project(filter.output, _))
  }

  private def hoisted(user: UnaryNode): Option[LogicalPlan] = {
    val calls = user.expressions.flatMap(_.collect {
      case call @ (_: InputFileName | _: InputFileBlockStart | _: InputFileBlockLength) => call
    })
    val aliases = calls.distinct.map(call => Alias(call, call.prettyName)())
    if (aliases.isEmpty) None
    else
      withColumns(user.child, aliases).map { child =>
        val columns = aliases.map(alias => alias.child -> alias.toAttribute).toMap
        user.withNewChildren(Seq(child)).transformExpressions { case call if columns.contains(call) => columns(call) }
      }
  }

  /** `plan` with these columns made below its lowest scoring node, if it has one in the same task. */
  private def withColumns(plan: LogicalPlan, aliases: Seq[Alias]): Option[LogicalPlan] = plan match {
    case node: SluiceScore =>
      val input = withColumns(node.child, aliases).getOrElse(Project(node.child.output ++ aliases, node.child))
      Some(node.copy(child = input))
    case Project(list, child) => withColumns(child, aliases).map(Project(list ++ aliases.map(_.toAttribute), _))
    case _: Filter | _: LocalLimit | _: Generate | _: Sample | Repartition(_, false, _) =>
      withColumns(plan.children.head, aliases).map(child => plan.withNewChildren(Seq(child)))
    case _ => None
  }
}
