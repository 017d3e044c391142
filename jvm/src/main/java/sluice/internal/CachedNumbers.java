package sluice.internal;

import org.apache.spark.sql.execution.columnar.ColumnAccessor$;
import org.apache.spark.sql.execution.vectorized.OnHeapColumnVector;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.vectorized.ColumnVector;

/** Spark's own reader for a cached column of numbers, which Scala code outside Spark may not call. */
public final class CachedNumbers {
  private CachedNumbers() {}

  public static ColumnVector read(byte[] column, DataType type, int rows) {
    OnHeapColumnVector values = new OnHeapColumnVector(rows, type);
    ColumnAccessor$.MODULE$.decompress(column, values, type, rows);
    return values;
  }
}
