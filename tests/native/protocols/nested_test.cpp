#include <gmock/gmock.h>

#include "harness.hpp"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::StartsWith;
using enum Type;

Field matrix(std::string name = "") { return list_of(list_of(typed(Float32)), std::move(name)); }
Field boxes(std::string name = "") {
  return list_of(struct_of({typed(Text, "label"), typed(Int32, "x")}), std::move(name));
}

std::string read(Field output, const std::string& reply, std::size_t rows, Texts path = {}) {
  Harness json("json");
  json.options.reply_path = std::move(path);
  json.options.single_row = rows == 0;
  return json.output(std::move(output)).decode(reply, std::max<std::size_t>(rows, 1));
}

TEST(NestedFeatures, KeepTheirShapeInEveryRowFormat) {
  const auto body = [](wire::RowFormat format) {
    Harness json("json");
    json.options.row_format = format;
    json.column(struct_of({typed(Int32, "n"), map_of(typed(Int64), boxes(), "m")}, "s"),
                {R"({"m":{"7":[{"label":"a\"","x":1},null]}})", "null"});
    return json.column(matrix("t"), {"[[1],[]]", "[null]"}).body();
  };
  const std::string first = R"({"n":null,"m":{"7":[{"label":"a\"","x":1},null]}})";
  EXPECT_EQ(body(wire::RowFormat::Record), R"([{"s":)" + first + R"(,"t":[[1.0],[]]},{"s":null,"t":[null]}])");
  EXPECT_EQ(body(wire::RowFormat::Array), "[[" + first + ",[[1.0],[]]],[null,[null]]]");
  EXPECT_EQ(body(wire::RowFormat::Columns), R"({"s":[)" + first + R"(,null],"t":[[[1.0],[]],[null]]})");
}

TEST(NestedFeatures, AreOneTensorWhereTheyAreOnlyArrays) {
  const Texts rows{"[[1,2],[3,4]]", "[[5,6],[7,8]]"};
  const std::string nested = "[[[1.0,2.0],[3.0,4.0]],[[5.0,6.0],[7.0,8.0]]]";
  EXPECT_EQ(Harness("mlflow").column(matrix("t"), rows).body(), R"({"inputs":)" + nested + '}');
  EXPECT_EQ(Harness("tensorflow").column(matrix("t"), rows).body(), R"({"instances":)" + nested + '}');
  EXPECT_THAT(Harness("kserve-v2").column(matrix("t"), rows).body(),
              HasSubstr(R"("shape":[2,2,2],"data":[1.0,2.0,3.0,4.0,5.0,6.0,7.0,8.0])"));
}

TEST(NestedFeatures, MakeABadRowWhereTheyAreNoTensor) {
  Harness kserve("kserve-v2", "/v2/models/m/infer");
  kserve.column(matrix("t"), {"[[1,2],[3,4]]", "[[1,2],[3]]", "[[1,2],null]", "[[1,2,3]]", "[[1,2]]", "[]"});
  kserve.metadata({R"({"inputs":[{"name":"t","datatype":"FP32","shape":[-1,-1,2]}]})"});
  EXPECT_THAT(kserve.screen(), ElementsAre(Key(1), Key(2), Key(3), Key(5)));
  EXPECT_EQ(kserve.codec().max_rows(), 1);
  EXPECT_THAT(kserve.body(Range{4, 5}), HasSubstr(R"("shape":[1,1,2])"));
}

TEST(BinaryFeatures, TakeEachProtocolsOwnForm) {
  const std::string long_text(80, 'A');
  const auto body = [&](const char* protocol, wire::Choice binary = wire::Choice::Auto) {
    Harness harness(protocol);
    harness.options.binary = binary;
    return harness.column(typed(Binary, "b"), {R"("/w==")", '"' + long_text + '"'}).body();
  };
  EXPECT_EQ(body("json"), R"([{"b":"/w=="},{"b":")" + long_text + R"("}])");
  EXPECT_THAT(body("mlflow"), HasSubstr(R"("data":[["/w=="],[")" + long_text));
  EXPECT_THAT(body("tensorflow"), StartsWith(R"({"instances":[{"b64":"/w=="},{"b64":)"));
  EXPECT_THAT(body("kserve-v2"),
              HasSubstr(R"("BYTES","shape":[2,1],"parameters":{"content_type":"base64"},"data":["/w==")"));
  EXPECT_THAT(body("kserve-v2", wire::Choice::Yes),
              HasSubstr(bytes_of<std::uint32_t>({1}) + '\xFF' + bytes_of<std::uint32_t>({60})));
}

TEST(BinaryScores, ComeFromEachProtocolsOwnForm) {
  EXPECT_EQ(read(typed(Binary), R"(["YQ==\n",{"b64":"Yg"},null])", 3), "'a' 'b' null");
  EXPECT_THAT(read(typed(Binary), R"(["a b"])", 1), HasSubstr("not base64"));
  const std::string head =
      R"({"outputs":[{"name":"b","datatype":"BYTES","shape":[1],"parameters":{"binary_data_size":5}}]})";
  EXPECT_EQ(Harness("kserve-v2")
                .output(typed(Binary))
                .decode(head + bytes_of<std::uint32_t>({1}) + '\xFF', 1,
                        "inference-header-content-length:" + std::to_string(head.size())),
            "'\xFF'");
}

TEST(NestedScores, HoldOnlyTheMembersThatAreNamed) {
  EXPECT_EQ(read(boxes(), R"([[{"x":1,"y":[{}],"label":"a"}],[],null,[{"x":2},{}]])", 4),
            "[('a',1)] [] null [(null,2),(null,null)]");
  EXPECT_EQ(read(boxes(), R"([{"x":1,"label":"a"}])", 0), "[('a',1)]");
  EXPECT_EQ(read(boxes(), R"({"boxes":[{"x":1}]})", 0), "[(null,1)]");
  EXPECT_EQ(read(boxes("boxes"), R"({"boxes":[[{"x":1}],[]],"n":[1,0]})", 2), "[(null,1)] []");
  EXPECT_EQ(read(map_of(typed(Text), typed(Float64)), R"([{"cat":0.5},{"a":2,"b":null},{}])", 3),
            "{('cat',0.5)} {('a',2),('b',null)} {}");
  EXPECT_EQ(read(typed(Json), R"([[{"a": "é"}],"[1]"])", 2), R"('[{"a":"é"}]' '"[1]"')");
}

TEST(NestedScores, FailOnlyTheRowOfAValueThatDoesNotFit) {
  EXPECT_THAT(read(boxes("boxes"), R"([{"boxes":[{"x":1},{"label":"b","x":1.5}]},{"boxes":[{"x":3}]}])", 2),
              AllOf(StartsWith("<failed: "), HasSubstr("at 'boxes[1].x'"), ::testing::EndsWith("> [(null,3)]")));
  EXPECT_THAT(read(matrix(), "[[[1],2]]", 1),
              HasSubstr("a number where outputType has array. Change that part of it. The value is at '[1]'"));
  EXPECT_THAT(read(map_of(typed(Int32), typed(Bool)), R"([{"1":true,"1.0":false}])", 1), HasSubstr("one key twice"));
  EXPECT_THAT(read(boxes(), R"([{"error":"no face"}])", 1), HasSubstr("holds an error"));
  for (const char* reply : {"[[NaN]]", "[1e999]", R"([{"a":1,"a":2}])"}) {
    EXPECT_THAT(read(typed(Json), reply, 1), HasSubstr("no variant can"));
  }
  EXPECT_THAT(read(typed(Date), R"(["2024-02-29T12:00:00"])", 1), HasSubstr("would change as a date"));
  EXPECT_THAT(read(typed(WallClock), R"(["2024-02-29T12:00:00Z"])", 1), HasSubstr("would change as a timestamp_ntz"));
  EXPECT_THAT(read(typed(Timestamp), "[1709208000]", 1), HasSubstr("would change as a timestamp"));
}

TEST(NestedScores, AreRefusedPastTheDepthLimit) {
  EXPECT_THAT(read(typed(Json), std::string(100'000, '['), 1), HasSubstr("too deep"));
}

TEST(NestedScores, TakeATensorsShape) {
  const auto tensor = [](const char* shape, const char* data, std::size_t rows) {
    return Harness("kserve-v2")
        .output(matrix())
        .decode(std::string(R"({"outputs":[{"name":"t","shape":)") + shape + R"(,"data":)" + data + "}]}", rows);
  };
  EXPECT_EQ(tensor("[2,1,2]", "[1,2,3,4]", 2), "[[1,2]] [[3,4]]");
  EXPECT_EQ(tensor("[2,2]", "[1,2,3,4]", 1), "[[1,2],[3,4]]");
  EXPECT_THAT(tensor("[2,2]", "[1,2,3,4]", 2), HasSubstr("2 dimensions"));
  EXPECT_THAT(tensor("[1,2000000000,0]", "[]", 1), HasSubstr("more than 1 GiB"));
}

TEST(ReplyPath, TakesEachItemOfAList) {
  const Texts path{"predictions", "*", "result", "p"};
  EXPECT_THAT(
      read(typed(Float32), R"({"predictions":[{"result":{"p":1}},null,{"error":"no"},{"result":{"p":2}}]})", 4, path),
      AllOf(StartsWith("1 null <failed: the reply holds an error"), ::testing::EndsWith("> 2")));
  EXPECT_EQ(read(list_of(typed(Text)), R"({"boxes":[{"label":"a"},{"label":"b"}]})", 0, {"boxes", "*", "label"}),
            "['a','b']");
  EXPECT_EQ(read(list_of(typed(Float32)), R"([[{"p":1},{"p":2}],[{"p":3}]])", 2, {"*", "*", "p"}), "[1,2] [3]");
  const Texts ids{"orders", "*", "id"};
  EXPECT_EQ(read(list_of(typed(Int32)), R"({"orders":[{"id":1,"status":"failed"},{}]})", 0, ids), "[1,null]");
  EXPECT_EQ(read(list_of(typed(Int32)), R"({"orders":null})", 0, ids), "null");
  EXPECT_EQ(read(typed(Int32), R"({"*":[1]})", 1, {"*"}), "1");
}

TEST(ReplyPath, LeavesResultsTheirPlaces) {
  Harness json("json");
  json.options.reply_path = {"data", "*", "r", "p"};
  json.options.match_on = "index";
  EXPECT_EQ(json.decode(R"({"data":[{"index":1,"r":{"p":20}},{"index":0,"r":{"p":10}}]})", 2), "10 20");
}

}  // namespace
}  // namespace sluice::testing
