package sluice.core

import scala.util.Try

import sluice.internal.wire
import sluice.internal.protocol.{ProtocolOptions, Protocols, RawProtocol, SharedOptions}
import sluice.internal.stream.{OptionTable, SettingsResolver}

class ProtocolOptionsSuite extends munit.FunSuite {
  private def config(path: String, options: (String, String)*) = {
    val chosen = options.map { case (name, value) => OptionTable.checked(name, value) }.toMap
    ProtocolOptions.config(SettingsResolver.resolve(Vector("http://models" + path), chosen, Map.empty))
  }

  private def refusal(body: => Any) = intercept[IllegalArgumentException](body).getMessage

  test("the URL's path shows the protocol, unless the option says") {
    Seq(
      "/v2/models/churn/infer" -> "kserve-v2",
      "/gateway/v2/models/churn/versions/3/infer?key=1" -> "kserve-v2",
      "/v1/models/churn/labels/stable:predict" -> "tensorflow",
      "/serving-endpoints/churn/invocations" -> "mlflow",
      "/invocations/" -> "mlflow",
      "/v1/embeddings" -> "openai-embeddings",
      "/score?next=/invocations" -> "raw",
      "/predict" -> "raw"
    ).foreach { case (path, protocol) => assertEquals(config(path).getName, protocol, path) }
    assertEquals(config("/invocations", "protocol" -> "CSV", "csvHeader" -> "false").getName, "csv")
    val mixed =
      refusal(SettingsResolver.resolve(Vector("http://a/invocations", "http://b/score"), Map.empty, Map.empty))
    assert(mixed.contains("mlflow and raw"), mixed)
  }

  test("any path that ends with /embeddings is for embeddings, unless the scorer suits raw") {
    for (path <- Seq("/embeddings", "/v1beta/openai/embeddings")) {
      val withText = SettingsResolver.resolve(Vector("http://models" + path), Map.empty, Map.empty, hasText = true)
      assertEquals(ProtocolOptions.config(withText).getName, "openai-embeddings")
      assertEquals(config(path, "model" -> "m").getName, "openai-embeddings")
      assertEquals(config(path).getName, "raw")
    }
  }

  test("an option that the protocol would ignore is refused, unless it comes from the Spark configuration") {
    assertEquals(
      refusal(config("/predict", "envelope" -> "rows")),
      "The option envelope is for json, rest, but the protocol is raw. Set protocol."
    )
    val shared =
      SettingsResolver.resolve(Vector("http://a/invocations"), Map.empty, Map("spark.sluice.singleRow" -> "true"))
    assert(!ProtocolOptions.config(shared).getSingleRow)
    assert(refusal(config("/m:predict", "rowFormat" -> "split")).contains("array, record, columns"))
    assertEquals(config("/invocations", "rowFormat" -> "Split").getRowFormat, wire.RowFormat.Split)
  }

  test("outputIndex needs the reply's type or width with raw, and with no other protocol") {
    val second = "outputIndex" -> "1"
    assert(refusal(config("/score", second)).contains("outputIndex needs replyType or outputWidth"))
    for (cure <- Seq("outputWidth" -> "2", "replyType" -> "float32"))
      assertEquals(config("/", second, cure).getOutputIndex, 1)
    for (protocol <- Protocols.all if protocol != RawProtocol) {
      val outcome = Try(config("/", second, "protocol" -> protocol.name).getOutputIndex)
      // A protocol may be refused for want of an option of its own.
      outcome.fold(refused => assert(!refused.getMessage.contains("outputIndex"), refused), assertEquals(_, 1))
    }
  }

  test("csv must say whether a request has a header") {
    assert(refusal(config("/score", "protocol" -> "csv")).contains("needs csvHeader"))
    for (header <- Seq(true, false))
      assertEquals(config("/score", "protocol" -> "csv", "csvHeader" -> header.toString).getCsvHeader, header)
  }

  test("params must be a JSON object") {
    val long = "{\"a\":\"" + "x" * 100000 + "\",\"b\":[" + Seq.fill(20000)("1").mkString(",") + "]}"
    Seq("{}", """{"a": [1, -2.5e3, {"b": null}], "c\"": "}\\", "d": true}""", long).foreach { text =>
      assertEquals(config("/invocations", "params" -> text).getParams, text)
    }
    Seq("a=1", "[1]", "{'a': 1}", """{"a": 1,}""", """{"a": 01}""", """{"a": True}""", """{"a":1}{}""", """{":1}""")
      .foreach(text => assert(refusal(config("/invocations", "params" -> text)).contains("a JSON object"), text))
  }

  test("params may hold any escape, and no number that JSON lacks") {
    val escapes = "{\"\\u0061\": \"\\ud83d\\ude00 \\/ \\b\", \"huge\": 1e999}"
    assertEquals(config("/invocations", "params" -> escapes).getParams, escapes)
    Seq("""{"a": "\x"}""", """{"a": 1.}""", """{"a": +1}""", """{"a": NaN}""", """{"a": 1 2}""", "{\"a\":" * 100000)
      .foreach(text => assert(refusal(config("/invocations", "params" -> text)).contains("a JSON object")))
  }

  test("a protocol's default gives way to the option, and does not count as set") {
    def settings(chosen: (String, String)*) =
      SettingsResolver.resolve(Vector("http://models/v1/embeddings"), chosen.toMap, Map.empty)
    assertEquals(settings()(SharedOptions.outputType), "array<float>")
    assert(!settings().isSet(SharedOptions.outputType))
    assertEquals(settings("outputType" -> "float")(SharedOptions.outputType), "float")
  }

  test("inputTensors lists names, each with an optional datatype and shape") {
    def tensors(text: String) = config("/v2/models/m/infer", "inputTensors" -> text).getInputTensors.toSeq
      .map(tensor => (tensor.getName, Option(tensor.getDatatype), tensor.getShape.toSeq))
    assertEquals(
      tensors("input:0 fp32 [-1, 4],id INT64, x[3], y"),
      Seq(
        ("input:0", Option("FP32"), Seq(-1L, 4L)),
        ("id", Option("INT64"), Seq.empty[Long]),
        ("x", Option.empty[String], Seq(3L)),
        ("y", Option.empty[String], Seq.empty[Long])
      )
    )
    Seq("", "x FLOAT", "x [0]", "x [1", "x,", "x, x").foreach { text =>
      assert(refusal(tensors(text)).contains("such as x FP32 [-1,4]"), text)
    }
  }
}
