package sluice.internal.columns

/** A column as the engine sees it.
  *
  * @param valueType
  *   a constant of `wire.Type`
  * @param twoClocks
  *   each text is a timestamp in UTC, a space, and the same on the session's wall clock
  */
private[sluice] final case class Field(
    name: String,
    valueType: Int,
    list: Boolean = false,
    required: Boolean = false,
    twoClocks: Boolean = false
)
