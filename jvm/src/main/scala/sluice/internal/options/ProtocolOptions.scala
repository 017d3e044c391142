package sluice.internal.options

import sluice.internal.wire

private[sluice] object ProtocolOptions extends KeyGroup("Protocol and output") {
  val protocol: Key[String] = key("protocol", Kind.oneOf("raw"))(
    "The wire format."
  )
  val width: Key[Int] = key("width", Kind.whole(1, 100000000))(
    "The length of every feature vector. Without it, the length that most rows of the first batch have."
  )
  val replyType: Key[String] = key("replyType", Kind.oneOf("float32", "float64", "int32", "int64", "bool"), "float32")(
    "`raw`: the type of the reply's values."
  )
  val outputType: Key[String] = key("outputType", Kind.text, "double")(
    "DataFrames: the score's type, as Spark DDL."
  )
  val outputIndex: Key[Int] = key("outputIndex", Kind.whole(0, 100000000))(
    "Which of a row's several values is the score, from 0."
  )
  val outputWidth: Key[Int] = key("outputWidth", Kind.whole(1, 100000000))(
    "How many values the reply must hold for each row. Without it, as many as in the first reply."
  )

  def protocolOf(settings: Settings): String = settings.get(protocol).getOrElse("raw")

  def config(settings: Settings): wire.ProtocolConfigT = {
    val config = new wire.ProtocolConfigT
    config.setName(protocolOf(settings))
    config.setReplyType(settings(replyType))
    settings.get(width).foreach(n => config.setWidth(n.toLong))
    settings.get(outputIndex).foreach(config.setOutputIndex)
    settings.get(outputWidth).foreach(n => config.setOutputWidth(n.toLong))
    config
  }
}
