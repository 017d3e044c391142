package sluice.internal

/** How options are declared and read, and those that every protocol has. */
package object options {

  /** For a mistake of the user's that shows before any task runs. */
  private[sluice] def refuse(message: String): Nothing = throw new IllegalArgumentException(message)
}
