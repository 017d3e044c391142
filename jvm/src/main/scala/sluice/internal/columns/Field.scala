package sluice.internal.columns

import sluice.internal.wire.Type

/** A column as the engine sees it; `wire.Field` explains its parts.
  *
  * @param kind
  *   a constant of `wire.Type`
  */
private[sluice] final case class Field(
    name: String,
    kind: Int,
    children: Vector[Field] = Vector.empty,
    required: Boolean = false,
    twoClocks: Boolean = false,
    precision: Int = 0,
    scale: Int = 0,
    description: String = ""
) {
  def list: Boolean = kind == Type.List

  /** The kind within all of its lists. */
  def valueType: Int = if (list) children.head.valueType else kind

  /** A number, a boolean or a text, or one list of them. */
  def isFlat: Boolean = (if (list) children.head.kind else kind) < Type.List

  /** Whether it holds what JSON writes as an object. */
  def hasMembers: Boolean = valueType == Type.Struct || valueType == Type.Map || valueType == Type.Json
}

private[sluice] object Field {
  def listOf(name: String, itemType: Int): Field = Field(name, Type.List, Vector(Field("", itemType)))
}
