package sluice.internal;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Unevaluable;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;

/**
 * An expression that Spark leaves for a rule to replace. It is in Java because Scala would bind it
 * to the traits behind Unevaluable, which change within a line of Spark.
 */
public abstract class Placeholder extends Expression implements Unevaluable {
  /** What to throw if Spark evaluates it all the same. */
  public abstract RuntimeException misplaced();

  @Override
  public Object eval(InternalRow row) {
    throw misplaced();
  }

  @Override
  public ExprCode doGenCode(CodegenContext context, ExprCode code) {
    throw misplaced();
  }
}
