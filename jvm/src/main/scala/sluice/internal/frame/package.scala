package sluice.internal

/** DataFrames through Spark's public API alone. What needs Spark's internals is in `catalyst`. */
package object frame {
  private[sluice] def refuse(message: String): Nothing = throw new IllegalArgumentException(message)
}
