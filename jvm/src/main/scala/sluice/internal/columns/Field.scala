package sluice.internal.columns

/** A column as the engine sees it.
  *
  * @param valueType
  *   a constant of `wire.Type`
  */
private[sluice] final case class Field(name: String, valueType: Int, list: Boolean = false, required: Boolean = false)
