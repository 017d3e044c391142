package sluice.internal.call

import org.apache.spark.sql.catalyst.analysis.UnresolvedException
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.functions.call_function
import org.apache.spark.sql.types.DataType

import sluice.internal.Placeholder
import sluice.internal.plan.Shim

/** A call that needs no function in the session: it becomes the built one as the analyser resolves its last child.
  *
  * @param children
  *   the arguments, and one more that starts unresolved, since the others may have been resolved by another query
  */
private[sluice] final case class UnresolvedCall(builder: CallBuilder, children: Seq[Expression]) extends Placeholder {
  override lazy val resolved: Boolean = false
  override def dataType: DataType = throw misplaced
  override def nullable: Boolean = throw misplaced
  def misplaced: RuntimeException = new IllegalStateException(new UnresolvedException(builder.name))

  override def toString: String = s"${builder.name}(${children.init.mkString(", ")})"
  override def sql: String = s"${builder.name}(${children.init.map(_.sql).mkString(", ")})"

  override protected def withNewChildrenInternal(next: IndexedSeq[Expression]): Expression =
    if (next.forall(_.resolved)) builder(next.init) else copy(children = next)
}

private[sluice] object UnresolvedCall {
  def of(builder: CallBuilder, arguments: Seq[Expression]): Expression =
    UnresolvedCall(builder, arguments :+ Shim.expression(call_function("pi")))
}
