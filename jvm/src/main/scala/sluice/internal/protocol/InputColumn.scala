package sluice.internal.protocol

import sluice.internal.wire
import sluice.internal.columns.Field

/** A feature as a protocol's checks see it.
  *
  * @param column
  *   its name as the user wrote it
  * @param typeName
  *   its type as the user knows it
  */
private[sluice] final case class InputColumn(column: String, typeName: String, field: Field) {
  def isText: Boolean = field.valueType == wire.Type.Text

  /** For a refusal, as in "'age' is int". */
  def withType: String = s"'$column' is $typeName"
}
