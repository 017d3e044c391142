package sluice.internal.call

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, Count, Max, Min}
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.types.StringType

/** Whether an expression may be computed for rows that a filter would have kept from it. A sum or a product may
  * overflow, but no one asks a model whether it will.
  */
private[call] object CannotFail extends (Expression => Boolean) {
  def apply(expression: Expression): Boolean = isTotal(expression) && expression.children.forall(this)

  private def isTotal(expression: Expression) = expression match {
    case _: Attribute | _: Literal | _: Alias | _: GetStructField | _: CreateNamedStruct => true
    case _: And | _: Or | _: Not | _: IsNull | _: IsNotNull | _: BinaryComparison | _: In | _: InSet => true
    case _: If | _: CaseWhen | _: Coalesce | _: TaggingExpression | _: NormalizeNaNAndZero => true
    case _: Lower | _: Upper | _: String2TrimExpression | _: Substring | _: Concat | _: ConcatWs | _: Length => true
    case _: StringPredicate | _: Add | _: Subtract | _: Multiply => true
    case _: AggregateExpression | _: Count | _: Min | _: Max => true
    case _: Divide | _: Remainder | _: Pmod | _: IntegralDivide =>
      expression.children.last match {
        case Literal(divisor: Number, _) => divisor.doubleValue != 0
        case _ => false
      }
    case cast: Cast =>
      !cast.ansiEnabled || cast.dataType == StringType || Cast.canUpCast(cast.child.dataType, cast.dataType)
    case _ => false
  }
}
