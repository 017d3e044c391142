#include <gmock/gmock.h>

#include "format.hpp"
#include "harness.hpp"
#include "text_writer.hpp"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using enum Type;

Harness& with_mixed_columns(Harness& harness) {
  return harness.scalars("t", Text, {"a\"", "null"})
      .scalars("n", Int32, {"1", "null"})
      .scalars("x", Float64, {"2", "nan"})
      .scalars("b", Bool, {"1", "null"})
      .lists("l", Decimal, {{"1.50", "null"}, {"null list"}});
}

TEST(Mlflow, SendsColumnsByNameAndAVectorAsATensor) {
  Harness named("mlflow");
  named.options.params = R"({"k": 1})";
  EXPECT_EQ(with_mixed_columns(named).body(),
            R"({"params":{"k": 1},"dataframe_split":{"columns":["t","n","x","b","l"],)"
            R"("data":[["a\"",1,2.0,true,[1.50,NaN]],[null,NaN,NaN,null,null]]}})");
  EXPECT_EQ(Harness("mlflow").lists("v", Float32, {{"1", "0.5"}, {"-inf", "null"}}).body(),
            R"({"inputs":[[1.0,0.5],[-Infinity,NaN]]})");
}

TEST(JsonRows, AreWholeAcrossBlocksAndAtEveryLengthOfASlot) {
  constexpr std::size_t kRows = 100;
  constexpr std::size_t kFirst = 3;
  for (std::size_t name_size = 26; name_size < 32; ++name_size) {
    const std::string name(name_size, 'n');
    Texts texts;
    Texts decimals;
    std::string expected;
    for (std::size_t row = 0; row < kRows; ++row) {
      const std::string letters(row % 35, 'a');
      const bool has_quote = row % 5 == 1;
      texts.push_back(row % 10 == 5 ? "null" : (has_quote ? "\"" : "") + letters);
      decimals.emplace_back(1 + (row % 38), '7');
      const std::string text = row % 10 == 5 ? "null" : (has_quote ? R"("\")" : "\"") + letters + '"';
      expected += row < kFirst ? "" : formatted(R"({{"{}":{},"d":{}}},)", name, text, decimals.back());
    }
    expected.back() = ']';
    Harness json("json");
    EXPECT_EQ(json.scalars(name, Text, texts).scalars("d", Decimal, decimals).body(Range{kFirst, kRows}),
              '[' + expected);
  }
}

TEST(Mlflow, FollowsRowFormat) {
  const auto body = [](wire::RowFormat format) {
    Harness mlflow("mlflow");
    mlflow.options.row_format = format;
    return mlflow.scalars("a", Int8, {"1", "2"}).scalars("b", Bool, {"1", "0"}).body();
  };
  EXPECT_EQ(body(wire::RowFormat::Array), R"({"inputs":[[1,1],[2,0]]})");
  EXPECT_EQ(body(wire::RowFormat::Record), R"({"dataframe_records":[{"a":1,"b":true},{"a":2,"b":false}]})");
  EXPECT_EQ(body(wire::RowFormat::Columns), R"({"inputs":{"a":[1,2],"b":[true,false]}})");
}

TEST(Mlflow, ReadsEveryReplyShape) {
  for (const char* reply : {"[0.5,NaN]", "[[0.5],[NaN]]", R"([{"p":0.5},{"p":NaN}])", R"({"p":[0.5,NaN]})"}) {
    EXPECT_EQ(Harness("mlflow").decode(R"({"predictions":)" + std::string(reply) + "}", 2), "0.5 nan") << reply;
  }
  EXPECT_EQ(Harness("mlflow").decode("[true,false,null,-Infinity]", 4), "1 0 null -inf");
}

TEST(JsonScores, FillAStructFromRowsOrColumns) {
  Harness mlflow("mlflow");
  mlflow.options.output_index = 1;
  mlflow.output(Text, false, "c").output(Float32, true, "p").output(Float64, false, "p");
  const std::string scores = "'é' 'b' | [1,2] null | 2 null";
  EXPECT_EQ(mlflow.decode(R"([{"c":"\u00e9","p":[1,2]},{"p":null,"c":"b"}])", 2), scores);
  EXPECT_EQ(mlflow.decode(R"({"p":[[1,2],null],"z":0,"c":["é","b"]})", 2), scores);
  EXPECT_THAT(mlflow.decode(R"([{"b":"a","q":1}])", 1), HasSubstr("no output 'c', only 'b' and 'q'"));
  EXPECT_THAT(mlflow.decode("[[1,2]]", 1), HasSubstr("one output without a name"));
}

TEST(JsonScores, NameTheCureForAListOfObjects) {
  for (const char* member : {"", "name"}) {
    Harness json("json");
    json.options.single_row = true;
    json.options.reply_path = {"items"};
    json.output(Text, false, member);
    const std::string error = json.decode(R"({"items":[{"name":"a"},{"name":"b"}]})", 1);
    EXPECT_THAT(error, HasSubstr("a list of objects, with the keys 'name'. Take it as an array of structs"));
    EXPECT_THAT(error, HasSubstr("items.*.name"));
  }
}

TEST(JsonScores, AreNeverGuessed) {
  const auto error = [](const char* reply) { return Harness("json").decode(reply, 2); };
  EXPECT_THAT(error("[1]"), HasSubstr("1 results for 2 rows"));
  EXPECT_THAT(error("[[1,2]]"), HasSubstr("1 results for 2 rows"));
  EXPECT_THAT(error("[[1,2],[3,4]]"), HasSubstr("2 values a row. Take one with outputIndex"));
  EXPECT_THAT(error("[[],[]]"), HasSubstr("0 values a row"));
  EXPECT_THAT(error(R"({"a":[1,2],"b":[3,4]})"), HasSubstr("outputs 'a' and 'b'. Take one with outputName"));
  EXPECT_THAT(error(R"(["a","b"])"), HasSubstr("outputType=string"));
  EXPECT_THAT(error("0.5"), HasSubstr("singleRow"));
  EXPECT_THAT(error("[1,2]]"), HasSubstr("cannot be read as JSON"));
  EXPECT_THAT(error("[1,2"), HasSubstr("cannot be read as JSON"));
  EXPECT_THAT(error(""), HasSubstr("cannot be read as JSON"));
  EXPECT_THAT(error(std::string(1000000, '[').c_str()), HasSubstr("too deep"));
  EXPECT_THAT(Harness("json").output(Text).decode(R"({"error":"no model"})", 1), HasSubstr("an error in place"));
}

TEST(JsonScores, StandUnderTheSameKeyThroughout) {
  EXPECT_THAT(Harness("json").decode(R"([{"p":0.3},{"q":422}])", 2),
              HasSubstr("the key 'p' and another has the key 'q'"));
  EXPECT_THAT(Harness("json").decode(R"([0.3,{"q":422}])", 2), HasSubstr("no key and another has the key"));
  EXPECT_EQ(Harness("json").decode(R"({"scores":[{"p":0.3},null,{"p":1}]})", 3), "0.3 null 1");
  for (const bool single_row : {false, true}) {
    Harness labels("json");
    labels.options.single_row = single_row;
    labels.output(Text);
    EXPECT_EQ(labels.decode(R"({"label":"stays"})", 1), "'stays'");
    EXPECT_THAT(labels.decode(R"({"state":"loading"})", 1), HasSubstr("'label' and another has the key 'state'"));
  }
}

TEST(JsonScores, ComeFromAnErrorsKeyOnlyByName) {
  EXPECT_THAT(Harness("json").decode(R"([{"error_code":422}])", 1), HasSubstr("an error in place"));
  EXPECT_THAT(Harness("json").output(Text).decode(R"({"detail":"not loaded"})", 1), HasSubstr("outputName=detail"));
  Harness named("json");
  named.options.output_name = "error";
  EXPECT_EQ(named.decode(R"([{"error":0.5}])", 1), "0.5");
}

TEST(JsonScores, KeepEveryDigitOrFail) {
  const auto read = [](Type type, const std::string& number) {
    return Harness("json").output(type).decode("[" + number + "]", 1);
  };
  EXPECT_EQ(read(Int64, "9007199254740993"), "9007199254740993");
  EXPECT_EQ(read(Int64, "-9223372036854775808"), "-9223372036854775808");
  EXPECT_EQ(read(Int8, "1.2e2"), "120");
  EXPECT_EQ(read(Float64, "2.2250738585072011e-308"), "2.225073858507201e-308");
  EXPECT_EQ(read(Float64, "100000000000000000000"), "1e+20");
  EXPECT_EQ(read(Text, "18446744073709551617"), "'18446744073709551617'");
  for (const auto& [type, number] : std::vector<std::pair<Type, std::string>>{{Float64, "9007199254740993"},
                                                                              {Float64, "1e999"},
                                                                              {Float32, "1e39"},
                                                                              {Int64, "9223372036854775808"},
                                                                              {Int64, "9007199254740993.0"},
                                                                              {Int32, "0.5"},
                                                                              {Int32, "NaN"},
                                                                              {Bool, "2"}}) {
    EXPECT_THAT(read(type, number), HasSubstr("would change")) << number;
  }
}

TEST(JsonRows, KeepWideIntegersFromDoubles) {
  Harness matrix("tensorflow");
  matrix.scalars("id", Int64, {"9007199254740992", "9007199254740993"}).scalars("x", Float32, {"1", "1"});
  EXPECT_THAT(matrix.screen(), ElementsAre(Pair(1, HasSubstr("'id' holds an integer beyond 2^53"))));

  Harness with_null("mlflow");
  EXPECT_THAT(with_null.scalars("id", Decimal, {"9007199254740993", "null"}).screen(), ElementsAre());
  EXPECT_EQ(with_null.codec().max_rows(), 1);

  Harness apart("mlflow");
  apart.scalars("id", Int64, {"9007199254740993", "1"}).scalars("n", Int64, {"null", "1"});
  EXPECT_THAT(apart.screen(), ElementsAre());
  EXPECT_GT(apart.codec().max_rows(), 1000);
}

TEST(JsonRows, MarkTextThatIsNotUtf8) {
  Harness json("json");
  json.lists("t", Text, {{"é🏥"}, {"ok", "caf\xe9"}, {"\xed\xa0\x80"}, {"\xf0\x9f", "\x8f\xa5"}, {"\xc0\xa2"}, {}});
  const auto reason = HasSubstr("not UTF-8");
  EXPECT_THAT(json.screen(), ElementsAre(Pair(1, reason), Pair(2, reason), Pair(3, reason), Pair(4, reason)));
}

TEST(Tensorflow, SendsInstancesAndAsksWhichServerItIs) {
  const auto body = [](const std::string& status) {
    Harness tf("tensorflow", "/v1/models/m/versions/2:predict?k=1");
    tf.options.params = R"({"signature_name":"s"})";
    tf.scalars("a", Float32, {"null"}).scalars("b", Int32, {"2"});
    EXPECT_THAT(tf.metadata({status}), ElementsAre("/v1/models/m/versions/2?k=1"));
    return tf.body();
  };
  EXPECT_EQ(body(R"({"model_version_status":[]})"), R"({"signature_name":"s","instances":[[NaN,2]]})");
  EXPECT_EQ(body(R"({"name":"m","ready":true})"), R"({"signature_name":"s","instances":[[null,2]]})");
  EXPECT_EQ(Harness("tensorflow").scalars("t", Text, {"a", "b"}).body(), R"({"instances":["a","b"]})");
  EXPECT_EQ(Harness("tensorflow").decode("{\n \"outputs\": [[3e-1]\n ]\n}\n", 1), "0.3");
}

TEST(Tensorflow, WrapsRecordsOnceForKserve) {
  Harness tf("tensorflow");
  const Request plain = tf.scalars("t", Text, {"a"}).lists("l", Int32, {{"1"}}).encode();
  EXPECT_EQ(plain.text, R"({"instances":[{"t":"a","l":[1]}]})");
  const Reply complaint{.status = 500, .body = "ValueError : If using all scalar values, you must pass an index"};
  EXPECT_FALSE(tf.codec().adapt(plain, 1, {.status = 500, .body = "another"}));
  EXPECT_TRUE(tf.codec().adapt(plain, 1, complaint));
  EXPECT_TRUE(tf.codec().adapt(plain, 1, complaint)) << "for a request that was already in flight";
  EXPECT_EQ(tf.body(), R"({"instances":[[{"t":"a","l":[1]}]]})");
  EXPECT_FALSE(tf.codec().adapt(tf.encode(), 1, complaint));
}

TEST(Json, FollowsItsOptions) {
  Harness json("json");
  json.options.method = "PUT";
  json.options.envelope = {"da\"ta", "rows"};
  json.options.params = R"( {"k":[1]} )";
  json.options.missing_value = "N/A";
  json.options.reply_path = {"results", "1", "scores"};
  json.lists("v", Float64, {{"1", "null"}});
  EXPECT_EQ(json.encode().method, "PUT");
  EXPECT_EQ(json.body(), R"({"k":[1],"da\"ta":{"rows":[[1.0,"N/A"]]}})");
  EXPECT_EQ(json.decode(R"({"results":[{"scores":[1]},{"scores":[2]}]})", 1), "2");
  EXPECT_THAT(json.decode(R"({"results":[0]})", 1), HasSubstr("'1' where the reply has a list of 1"));
  EXPECT_THAT(
      json.decode(R"([{"results":"0"}])", 1),
      HasSubstr(R"(*.results for that of each item, or 0.results for the first one's. Said: [{"results": "0"}])"));
  EXPECT_THAT(json.decode(R"({"a\n":0})", 1), HasSubstr(R"('results' where the reply has the keys 'a\n')"));
}

TEST(Json, SaysHowToWriteAPathThatIsInAnotherNotation) {
  for (const char* step : {"scores[0]", "result,scores", "result/scores", "$"}) {
    Harness json("json");
    json.options.reply_path = {step};
    EXPECT_THAT(json.decode(R"({"scores":[1]})", 1), HasSubstr("with dots between them")) << step;
  }
}

TEST(Json, SendsASingleRow) {
  Harness json("json");
  json.options.single_row = true;
  json.options.params = R"({"k":1})";
  EXPECT_EQ(with_mixed_columns(json).body(Range{1, 2}), R"({"k":1,"t":null,"n":null,"x":null,"b":null,"l":null})");
  EXPECT_EQ(json.codec().max_rows(), 1);
}

TEST(Json, ReadsEachShapeOfASingleRowsReply) {
  for (const char* reply : {"0.5", "[0.5]", "[[0.5]]", R"({"p":0.5})", R"({"p":[0.5]})", R"([{"p":0.5}])"}) {
    Harness json("json");  // one for each, since a model must keep to the key of its first reply
    json.options.single_row = true;
    with_mixed_columns(json).body(Range{1, 2});
    EXPECT_EQ(json.decode(reply, 1), "0.5") << reply;
  }
}

TEST(Json, MergesParamsIntoItsEnvelope) {
  const auto body = [](const char* protocol, const char* params) {
    Harness harness(protocol);
    harness.options.envelope = {"a", "b"};
    harness.options.params = params;
    return harness.body();
  };
  EXPECT_EQ(body("json", R"({"a":{"j":2},"k":1})"), R"({"k":1,"a":{"j":2,"b":[{"x":1.0}]}})");
  EXPECT_EQ(body("rest", R"({"query":"q","a":{"b":{"first":9}}})"), R"({"query":"q","a":{"b":{"first":9,"x":1.0}}})");
  EXPECT_THAT([&] { body("json", R"({"a":{"b":[]}})"); },
              ::testing::ThrowsMessage<StreamError>(HasSubstr("params holds 'a.b'")));
}

TEST(Json, RefusesParamsThatWouldChangeTheRequest) {
  const auto refusal = [](const char* protocol, const char* params) {
    Harness harness(protocol);
    harness.options.params = params;
    return harness.refusal();
  };
  EXPECT_THAT(refusal("json", R"({"x":1})"), HasSubstr("params holds 'x'"));
  EXPECT_THAT(refusal("tensorflow", R"({"instances":[]})"), HasSubstr("params holds 'instances'"));
  EXPECT_THAT(refusal("mlflow", R"({},"inputs":{})"), HasSubstr("must be a JSON object"));
}

Harness embeddings() {
  Harness harness("openai-embeddings");
  harness.options.model = "m\"";
  harness.scalars("t", Text, {"a\n", "", "null"}).output(Float32, true);
  return harness;
}

TEST(Embeddings, AreMatchedByIndexInEitherEncoding) {
  Harness e = embeddings();
  EXPECT_THAT(e.screen(), ElementsAre(Pair(2, HasSubstr("onNull=skip"))));
  EXPECT_EQ(e.body(Range{0, 2}), R"({"encoding_format":"base64","model":"m\"","input":["a\u000a",""]})");
  EXPECT_EQ(e.decode(R"({"data":[{"index":1,"embedding":"AACAPwAAAEA="},{"embedding":[3,0.1],"index":0}]})", 2),
            "[3,0.1] [1,2]");
}

TEST(Embeddings, RefuseABrokenReply) {
  const auto error = [](const std::string& second) {
    return embeddings().decode(R"({"data":[{"index":0,"embedding":[1]},)" + second + "]}", 2);
  };
  EXPECT_THAT(error(R"({"index":0,"embedding":[1]})"), HasSubstr("each 'index' once"));
  EXPECT_THAT(error(R"({"index":1,"embedding":[1,2]})"), HasSubstr("Set outputWidth"));
  EXPECT_THAT(error(R"({"index":1})"), HasSubstr("[1] <failed: the reply does not hold one vector"));
  EXPECT_THAT(error(R"({"index":1,"embedding":"AACA"})"), HasSubstr("not float32"));
  EXPECT_THAT(error(R"({"index":1,"embedding":"AACAPw!!"})"), HasSubstr("not float32"));
}

TEST(Embeddings, InDoublesAreNotReadAsFloats) {
  const auto decode = [](const char* params, const std::string& bytes) {
    Harness harness = embeddings();
    harness.options.params = params;
    TextWriter text;
    text.base64(bytes);
    return harness.decode(R"({"data":[{"embedding":")" + text.take() + R"("}]})", 1);
  };
  EXPECT_THAT(decode(R"({"dimensions":2})", bytes_of({0.5, 1.0})), HasSubstr("binary=false"));
  EXPECT_THAT(decode("", bytes_of({0.1, -0.2, 0.03, 0.7})), HasSubstr("binary=false"));
  EXPECT_THAT(decode("", bytes_of<std::uint16_t>({0x251F, 0xA3D7})), HasSubstr("binary=false")) << "halves";
  EXPECT_EQ(decode(R"({"dimensions":2})", bytes_of({0.5F, 1.0F})), "[0.5,1]");
  EXPECT_EQ(decode("", bytes_of({0.0F, 0.0F})), "[0,0]");
}

TEST(Embeddings, DoWithoutBase64WhereItIsRefused) {
  Harness e = embeddings();
  const Request sent = e.encode(Range{1, 2});
  const Reply complaint{.status = 400, .body = "unknown field encoding_format"};
  EXPECT_FALSE(e.codec().adapt(sent, 1, {.status = 500, .body = "input is too large"}));
  EXPECT_TRUE(e.codec().adapt(sent, 1, complaint));
  EXPECT_EQ(e.body(Range{1, 2}), R"({"model":"m\"","input":[""]})");
  EXPECT_FALSE(e.codec().adapt(e.encode(Range{1, 2}), 1, complaint));
}

TEST(Csv, QuotesTextAndKeepsEveryLine) {
  Harness named("csv");
  named.options.csv_header = true;
  named.scalars("t,", Text, {"a,\"\n", "", "null"}).lists("v", Bool, {{"1", "0"}, {"1", "1"}, {"0", "null"}});
  EXPECT_EQ(named.body(), "\"t,\",v_0,v_1\n\"a,\"\"\n\",true,false\n\"\",true,true\n,false,\n");
  EXPECT_EQ(Harness("csv").scalars("x", Float32, {"nan", "0.5"}).body(), "\"\"\n0.5\n");
  EXPECT_EQ(Harness("csv").lists("v", Float32, {{"nan"}, {"1"}}).body(), "\"\"\n1.0\n");
  EXPECT_EQ(Harness("csv").scalars("b", Bool, {"1"}).scalars("n", Int32, {"null"}).body(), "1,\n");
}

TEST(Csv, ReadsRepliesAsServersWriteThem) {
  for (const char* reply :
       {"1\n2.5", "1\r\n2.5\r\n", "1, 2.5\n", "\xEF\xBB\xBF\"1\"\n2.5\n", "score\nTrue\n2.5\n", "1\n2.5\n\n"}) {
    EXPECT_EQ(Harness("csv").decode(reply, 2), "1 2.5") << reply;
  }
  EXPECT_EQ(Harness("csv").decode("1\n\nnan\n", 3), "1 null nan");
  EXPECT_EQ(Harness("csv").output(Int32, true).decode("1,2\n3,\n", 2), "[1,2] [3,null]");
  EXPECT_EQ(Harness("csv").output(Text, false, "b").output(Int32, false, "a").decode("a,b\n1,\"x,\"\"\"\n", 1),
            "'x,\"' | 1");
  EXPECT_EQ(Harness("csv").decode(R"({"predictions":[{"score":0.3}]})", 1, "content-type:application/json\n"), "0.3");
}

TEST(Csv, NamesTheCureForAHeaderTooManyOrTooFew) {
  EXPECT_THAT(Harness("csv").decode("0\n0.5\n1\n", 2), HasSubstr("outputName=0"));
  EXPECT_THAT(Harness("csv").decode("0.5\n1\n", 3), HasSubstr("csvHeader=true"));
  Harness pandas("csv");
  pandas.options.output_name = "0";
  EXPECT_EQ(pandas.decode("0\n0.5\n1\n", 2), "0.5 1");
}

TEST(Csv, RefusesAReplyThatDoesNotFit) {
  EXPECT_THAT(Harness("csv").decode("1\n2\n3\n", 2), HasSubstr("3 results for 2 rows"));
  EXPECT_THAT(Harness("csv").output(Text).decode("a\nb\nc\n", 2), HasSubstr("3 results for 2 rows"));
  EXPECT_THAT(Harness("csv").decode("score\n1\n", 2), HasSubstr("holds text"));
  EXPECT_THAT(Harness("csv").decode("1,2\n3\n", 2), HasSubstr("lines differ"));
  EXPECT_THAT(Harness("csv").decode("\"1\n2\n", 2), HasSubstr("never closed"));
  EXPECT_THAT(Harness("csv").decode("a,b\n1,2\n", 1), HasSubstr("outputs 'a' and 'b'"));
}

}  // namespace
}  // namespace sluice::testing
