// Replies that leave out, encode or wrap what was asked for. Where an error gives advice, a test follows it.

#include <gmock/gmock.h>

#include "harness.hpp"
#include "matchers.hpp"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using enum Type;

Reply ok(std::string body) { return {.status = 200, .body = std::move(body)}; }

Harness with_ids(const char* protocol, const char* output_name) {
  Harness harness(protocol);
  harness.options.output_name = output_name;
  harness.scalars("id", Int64, {"7", "8"});
  return harness;
}

TEST(ErrorBesideAScore, IsTheRowsError) {
  Harness single = with_ids("json", "p");
  single.options.single_row = true;
  EXPECT_THAT(single.decode(R"({"p":0.0,"error":"model not loaded"})", 1), failed("model not loaded"));
  EXPECT_THAT(single.decode(R"({"p":0.0,"errors":[{"code":3}]})", 1), failed(R"("code": 3)"));
  for (const char* status : {"ERROR", "failed", "Failure"}) {
    EXPECT_THAT(single.decode(R"({"p":0.0,"status":")" + std::string(status) + "\"}", 1), failed(status));
  }
  for (const char* none : {"null", "false", "0", "\"\"", "[]", "{}", "NaN", "0.05"}) {
    EXPECT_EQ(single.decode(R"({"p":1,"message":"fine","error":)" + std::string(none) + "}", 1), "1") << none;
  }
  EXPECT_THAT(with_ids("json", "").outcomes(ok(R"({"p":[0,1],"error":["no face",null]})"), {0, 2}),
              ElementsAre(failed("no face"), "1"));
  EXPECT_THAT(with_ids("csv", "p").outcomes(ok("p,error\n0,no face\n1,\n"), {0, 2}),
              ElementsAre(failed("no face"), "1"));
  EXPECT_THAT(with_ids("mlflow", "").decode(R"({"predictions":[0,0],"error":"no model"})", 2), StartsWith("error: "));
}

TEST(ErrorBesideAScore, IsAValueWhereItIsAskedFor) {
  EXPECT_EQ(
      Harness("json").output(Float64, false, "p").output(Text, false, "error").decode(R"([{"p":1,"error":"x"}])", 1),
      "1 | 'x'");
}

TEST(AnOddResult, FailsOnlyItsRow) {
  const char* reply = R"([{"error":"no face"},{"status":422},{"choices":[]},{"p":"N/A"},{},{"p":"0.83"},{"p":1}])";
  EXPECT_THAT(Harness("json").outcomes(ok(reply), {0, 7}),
              ElementsAre(failed("no face"), failed("422"), failed("choices"), failed("N/A"), failed("no output"),
                          "0.83", "1"));
  EXPECT_THAT(Harness("csv").outcomes(ok("1\nN/A\n"), {0, 2}), ElementsAre("1", failed("N/A")));
  EXPECT_THAT(Harness("csv").output(Text).outcomes(ok("caf\xe9\na\n"), {0, 2}), ElementsAre(failed("UTF-8"), "'a'"));
  EXPECT_THAT(Harness("json").output(Bool, true).outcomes(ok(R"([[1,null,1,7],[0,1,1],[null]])"), {0, 3}),
              ElementsAre(failed("would change"), "[0,1,1]", "[null]"));
}

TEST(AnOddResult, LeavesAStructsFieldNull) {
  const auto decode = [](const char* protocol, const char* reply) {
    return Harness(protocol).output(Int32, false, "a").output(Int32, false, "b").decode(reply, 2);
  };
  EXPECT_EQ(decode("json", R"([{"a":1},{"b":2}])"), "1 null | null 2");
  EXPECT_EQ(decode("json", R"({"b":[1,2]})"), "null null | 1 2");
  EXPECT_EQ(decode("csv", "b\n1\n2\n"), "null null | 1 2");
}

TEST(AnOddResult, ThatLooksLikeAScoreNeedsAnOption) {
  const char* keys = R"([{"retry_in":30},{"p":1}])";
  EXPECT_THAT(with_ids("json", "").decode(keys, 2), AllOf(StartsWith("fatal: "), HasSubstr("outputName")));
  EXPECT_THAT(with_ids("json", "p").outcomes(ok(keys), {0, 2}), ElementsAre(failed(R"("retry_in": 30)"), "1"));

  Harness embeddings = Harness::fitting("openai-embeddings");
  embeddings.options.output_width = 2;
  EXPECT_THAT(embeddings.outcomes(ok(R"({"data":[{"embedding":[1]},{"embedding":[1,2]}]})"), {0, 2}),
              ElementsAre(failed("outputWidth is 2"), "[1,2]"));
}

TEST(WrappedJson, IsRead) {
  EXPECT_EQ(Harness("json").decode("\xEF\xBB\xBF[1,2]", 2), "1 2");
  EXPECT_EQ(Harness("json").output(Text).decode(R"("{\"result\":[\"a\"]}")", 1), "'a'");
  EXPECT_EQ(Harness("mlflow").decode(R"({"predictions":"[1,2]"})", 2), "1 2");
  Harness lambda("json");
  lambda.options.reply_path = {"body", "p"};
  EXPECT_EQ(lambda.decode(R"({"statusCode":200,"body":"{\"p\":[1]}"})", 1), "1");
  EXPECT_THAT(lambda.decode(R"({"statusCode":500,"body":"{\"p\":[0]}"})", 1), StartsWith("error: "));
}

TEST(WrappedJson, StaysTextWhereThatIsTheScore) {
  Harness json("json");
  json.options.single_row = true;
  EXPECT_EQ(json.output(Text).decode(R"("{\"a\":1}")", 1), R"('{"a":1}')");
}

TEST(AReplyThatEndsByClosing, CountsOnceASecondAgrees) {
  const auto closed = [](const char* body) { return Reply{.status = 200, .body = body, .ended_by_close = true}; };
  Harness csv("csv");
  EXPECT_THAT(csv.outcomes(closed("5\n21"), {0, 2}), ElementsAre("5", StartsWith("<retried: ")));
  EXPECT_THAT(csv.decode(closed("218"), {1, 2}), StartsWith("<retried: "));
  EXPECT_EQ(csv.decode(closed("218"), {1, 2}), "218");
  EXPECT_EQ(csv.decode(closed("5\n218\n"), {0, 2}), "5 218");
  Harness json("json");
  EXPECT_THAT(json.decode(closed("21"), {0, 1}), StartsWith("<retried: "));
  EXPECT_EQ(json.decode(closed("218\n"), {0, 1}), "218");
  EXPECT_EQ(json.decode(closed("[218]"), {0, 1}), "218");
}

TEST(Encodings, ThatATensorDeclaresAreUndone) {
  const char* reply = R"({"outputs":[{"name":"p","datatype":"BYTES","shape":[2,1],)"
                      R"("parameters":{"content_type":"base64"},"data":["c3RheXM=","?"]}]})";
  EXPECT_THAT(Harness("kserve-v2").output(Text).outcomes(ok(reply), {0, 2}), ElementsAre("'stays'", failed("base64")));
}

TEST(Encodings, OtherThanFloat32AreNotAskedForInBase64) {
  const auto with = [](const char* params, wire::Choice binary) {
    Harness harness("openai-embeddings");
    harness.options.params = params;
    harness.options.binary = binary;
    harness.output(Float32, true);
    return harness;
  };
  const char* halves = R"({"data":[{"embedding":"ADwAQABCAEQ="}]})";
  EXPECT_EQ(with(R"({"embed_dtype":"float16"})", wire::Choice::Auto).body(),
            R"({"embed_dtype":"float16","input":["1"]})");
  EXPECT_THAT(with(R"({"embed_dtype":"float16"})", wire::Choice::Yes).decode(halves, 1), failed("binary=false"));
  EXPECT_THAT(with(R"({"dimensions":4})", wire::Choice::Auto).decode(halves, 1), failed("binary=false"));
  EXPECT_EQ(with(R"({"dimensions":4})", wire::Choice::No).body(), R"({"dimensions":4,"input":["1"]})");
}

TEST(Embeddings, GoByPositionWithoutAnIndex) {
  Harness harness = Harness::fitting("openai-embeddings");
  EXPECT_EQ(harness.decode(R"({"data":[{"embedding":[1]},{"embedding":[2]}]})", 2), "[1] [2]");
  EXPECT_EQ(harness.decode(R"({"data":[{"index":1,"embedding":[2]},{"embedding":[1]}]})", 2), "[1] [2]");
  EXPECT_TRUE(harness.codec().needs_content(0));
}

TEST(StatusRules, ReadWhatServersSay) {
  EXPECT_THAT(Harness("kserve-v2").codec().status_rules(),
              Contains(FieldsAre(400, AttemptOutcome::kUnavailable, "is not ready", Duration{}, false)));
  EXPECT_THAT(Harness::fitting("openai-embeddings").codec().status_rules(),
              AllOf(Contains(FieldsAre(429, AttemptOutcome::kTooLarge, "Request too large", Duration{}, false)),
                    Contains(FieldsAre(400, AttemptOutcome::kBadRow, "context length", Duration{}, false))));
}

TEST(KserveV2, SendsTheWallClockToAnInputMarkedDatetime) {
  const auto body = [](const std::string& parameters) {
    Harness v2("kserve-v2", "/v2/models/m/infer");
    v2.timestamps("t", {"23:00Z 08:00", "null"})
        .metadata({R"({"inputs":[{"name":"t","parameters":)" + parameters + "}]}"});
    return v2.body();
  };
  EXPECT_THAT(body(R"({"content_type":"datetime"})"), HasSubstr(R"(["08:00",null])"));
  EXPECT_THAT(body("null"), HasSubstr(R"(["23:00Z",null])"));
}

TEST(Mlflow, NestsAVectorInTheShapeThatARefusalNames) {
  Harness mlflow("mlflow");
  const Request flat = mlflow.lists("v", Int32, {{"1", "2", "3", "4", "5", "6"}}).encode();
  const auto refusal = [](const std::string& shape) {
    return Reply{.status = 400, .body = "Shape of input (1, 6) does not match expected shape " + shape + "."};
  };
  EXPECT_FALSE(mlflow.codec().adapt(flat, 1, refusal("(-1, 2, 2)")));
  EXPECT_TRUE(mlflow.codec().adapt(flat, 1, refusal("(-1, 2, 3)")));
  EXPECT_EQ(mlflow.body(), R"({"inputs":[[[1,2,3],[4,5,6]]]})");
  EXPECT_FALSE(mlflow.codec().adapt(mlflow.encode(), 1, refusal("(-1, 2, 3)")));
}

}  // namespace
}  // namespace sluice::testing
