#include <gmock/gmock.h>

#include "harness.hpp"

namespace sluice::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using enum Type;

constexpr const char* kPath = "/v2/models/m/infer";
constexpr const char* kTriton = R"({"name":"triton","version":"2.51.0","extensions":["binary_tensor_data"]})";
constexpr const char* kKserve = R"({"name":"kserve","version":"0.16.0"})";

std::string one_input(const std::string& datatype, const std::string& shape) {
  return R"({"inputs":[{"name":"in","datatype":")" + datatype + R"(","shape":)" + shape + "}]}";
}

std::string one_output(const std::string& members) { return R"({"outputs":[{"name":"p",)" + members + "}]}"; }

std::string decode_binary(Harness& harness, const std::string& json, const std::string& data, std::size_t rows) {
  return harness.decode(json + data, rows, "inference-header-content-length:" + std::to_string(json.size()) + "\n");
}

TEST(KserveV2, PutsNumbersInOneTensorWithoutMetadata) {
  Harness v2("kserve-v2", kPath);
  v2.scalars("a", Int32, {"1", "null"}).scalars("b", Float32, {"0.1", "2"});
  EXPECT_EQ(v2.body(), R"({"parameters":{},"inputs":[{"name":"input-0","datatype":"FP64","shape":[2,2],)"
                       R"("data":[1.0,0.10000000149011612,null,2.0]}]})");
}

TEST(KserveV2, NamesMixedColumnsWithoutMetadata) {
  Harness v2("kserve-v2", kPath);
  v2.options.output_name = "p";
  v2.options.params = R"({"k":1})";
  v2.scalars("t", Text, {"a", "null"}).scalars("b", Bool, {"1", "null"});
  EXPECT_EQ(v2.body(Range{0, 1}), R"({"parameters":{"k":1,"content_type":"pd"},"outputs":[{"name":"p"}],"inputs":[)"
                                  R"({"name":"t","datatype":"BYTES","shape":[1],"data":["a"]},)"
                                  R"({"name":"b","datatype":"BOOL","shape":[1],"data":[true]}]})");
  EXPECT_THAT(v2.body(), HasSubstr(R"(["a",null]},{"name":"b","datatype":"FP64","shape":[2],"data":[1.0,null]})"));
}

TEST(KserveV2, FollowsTritonsMetadata) {
  Harness v2("kserve-v2", "/front/v2/models/m/versions/2/infer?k=1");
  v2.scalars("a", Int32, {"1", "2"}).lists("v", Float64, {{"3", "4", "5"}, {"6", "7", "8"}});
  EXPECT_THAT(
      v2.metadata({one_input("FP32", "[-1,2,2]"), kTriton, R"({"max_batch_size":8})"}),
      ElementsAre("/front/v2/models/m/versions/2?k=1", "/front/v2?k=1", "/front/v2/models/m/versions/2/config?k=1"));
  const std::string json = R"({"parameters":{"binary_data_output":true},"inputs":[{"name":"in","datatype":"FP32",)"
                           R"("shape":[2,2,2],"parameters":{"binary_data_size":32}}]})";
  EXPECT_EQ(v2.body(), json + bytes_of<float>({1, 3, 4, 5, 2, 6, 7, 8}));
  EXPECT_THAT(v2.encode().headers.lines(),
              HasSubstr("Inference-Header-Content-Length: " + std::to_string(json.size())));
  EXPECT_EQ(v2.codec().max_rows(), 8);
  EXPECT_THAT(v2.codec().describe(), HasSubstr("input: in FP32 [-1,2,2] from a, v"));
}

TEST(KserveV2, MatchesSeveralInputsByName) {
  const Texts metadata{R"({"inputs":[{"name":"t","datatype":"BYTES","shape":[-1,1]},{"name":"extra"},)"
                       R"({"name":"id","datatype":"INT64","shape":[-1]}]})",
                       kTriton, R"({"max_batch_size":0,"input":[{"name":"extra","optional":true}]})"};
  Harness v2("kserve-v2", kPath);
  v2.scalars("ID", Int64, {"9007199254740993", "null", "1"}).scalars("t", Text, {"\xff", "", "null"});
  v2.metadata(metadata);
  EXPECT_THAT(v2.screen(), ElementsAre(Pair(1, HasSubstr("INT64 input has no missing value")),
                                       Pair(2, HasSubstr("BYTES input has no missing value"))));
  EXPECT_TRUE(v2.encode(Range{0, 1}).text.ends_with(bytes_of<std::uint32_t>({1}) + "\xff"));
  EXPECT_TRUE(v2.body(Range{0, 1}).ends_with("\xff" + bytes_of<std::int64_t>({9007199254740993})));
  EXPECT_THAT(Harness("kserve-v2", kPath).scalars("t", Text, {}).scalars("user", Int64, {}).refusal(metadata),
              HasSubstr("No feature fills 'id'. No input takes 'user'."));
}

TEST(KserveV2, RefusesColumnsThatCannotFillTheInput) {
  const auto refusal = [](Type type, const std::string& model) {
    return Harness("kserve-v2", kPath).scalars("a", type, {}).scalars("b", type, {}).refusal({model});
  };
  EXPECT_THAT(refusal(Text, one_input("FP32", "[-1,2]")), HasSubstr("takes numbers, but 'a' is string"));
  EXPECT_THAT(refusal(Int32, one_input("BYTES", "[-1,2]")), HasSubstr("takes text, but 'a' is int"));
  EXPECT_THAT(refusal(Int32, one_input("FP32", "[-1,3]")), HasSubstr("takes 3 values a row, but there are 2"));
  EXPECT_THAT(refusal(Int32, one_input("FP32", "[-1,-1,-1]")), HasSubstr("inputTensors"));
}

TEST(KserveV2, MarksNumbersThatWouldChange) {
  const auto bad_rows = [](const char* datatype, Type type, const Texts& values) {
    Harness v2("kserve-v2", kPath);
    v2.scalars("x", type, values).metadata({one_input(datatype, "[-1]")});
    std::vector<std::size_t> rows;
    for (const auto& fault : v2.screen()) {
      rows.push_back(fault.first);
    }
    return rows;
  };
  EXPECT_THAT(bad_rows("FP64", Int64, {"9007199254740993", "9007199254740994", "null"}), ElementsAre(0));
  EXPECT_THAT(bad_rows("UINT8", Float64, {"255", "256", "-1", "0.5", "nan", "1"}), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(bad_rows("BOOL", Int32, {"0", "1", "2"}), ElementsAre(2));
  EXPECT_THAT(bad_rows("FP16", Int32, {"2048", "2049", "70000"}), ElementsAre(1, 2));
  EXPECT_THAT(bad_rows("BF16", Float32, {"0.1", "3.4e38", "inf", "nan"}), ElementsAre(1));
  EXPECT_THAT(bad_rows("UINT64", Decimal, {"18446744073709551615", "18446744073709551616", "3.00"}), ElementsAre(1));
}

TEST(KserveV2, SendsRowsAloneWhereTheyCannotShareATensor) {
  Harness ragged("kserve-v2", kPath);
  ragged.lists("v", Int32, {{"1"}, {"2", "3"}, {}}).metadata({one_input("INT32", "[-1,-1]")});
  EXPECT_THAT(ragged.screen(), ElementsAre(Pair(2, HasSubstr("empty"))));
  EXPECT_EQ(ragged.codec().max_rows(), 1);
  EXPECT_THAT(ragged.body(Range{1, 2}), HasSubstr(R"("shape":[1,2],"data":[2,3])"));

  Harness unbatched("kserve-v2", kPath);
  unbatched.lists("v", Int32, {{"1", "2"}, {"3"}}).metadata({one_input("INT32", "[2]")});
  EXPECT_THAT(unbatched.screen(), ElementsAre(Pair(1, HasSubstr("1 values where 2"))));
  EXPECT_EQ(unbatched.codec().max_rows(), 1);
  EXPECT_THAT(unbatched.body(Range{0, 1}), HasSubstr(R"("shape":[2],"data":[1,2])"));
}

TEST(KserveV2, LetsOptionsOverrideMetadata) {
  Harness v2("kserve-v2", kPath);
  auto& tensor = v2.options.input_tensors.emplace_back(std::make_unique<wire::InputTensorT>());
  tensor->name = "in";
  tensor->datatype = "FP64";
  v2.options.binary = wire::Choice::No;
  v2.scalars("x", Float32, {"null"}).metadata({one_input("FP32", "[-1,1,1]"), kTriton});
  EXPECT_THAT(v2.body(), HasSubstr(R"("datatype":"FP64","shape":[1,1,1],"data":[NaN])"));
}

TEST(KserveV2, UsesBinaryTensorsOnlyWhereTheyWork) {
  const auto is_binary = [](const std::string& server) {
    Harness v2("kserve-v2", kPath);
    v2.metadata({"{}", server});
    return !v2.encode().borrowed.empty();
  };
  EXPECT_TRUE(is_binary(kKserve));
  EXPECT_FALSE(is_binary(R"({"name":"kserve","version":"0.9.0"})"));
  EXPECT_FALSE(is_binary(R"({"name":"mlserver","version":"1.7.1","extensions":[]})"));
  EXPECT_FALSE(is_binary("<html>"));
}

TEST(KserveV2, SendsKserveJsonOnceBinaryRepliesAreKnownToPass) {
  for (const wire::Choice binary : {wire::Choice::Auto, wire::Choice::Yes}) {
    Harness v2("kserve-v2", kPath);
    v2.options.binary = binary;
    v2.scalars("x", Float32, {"null"}).metadata({"", kKserve});
    EXPECT_THAT(v2.body(), HasSubstr("binary_data_size"));
    v2.decode(one_output(R"("shape":[1],"data":[1])"), 1);
    EXPECT_THAT(v2.body(), HasSubstr(R"("binary_data_output":true)"));
    EXPECT_THAT(v2.body(), HasSubstr(binary == wire::Choice::Auto ? R"("data":[NaN])" : "binary_data_size"));
  }
}

TEST(KserveV2, AdaptsToTheServerButNotToBadRows) {
  Harness v2("kserve-v2", kPath);
  v2.metadata({"", kKserve});
  const Request binary = v2.encode();
  EXPECT_FALSE(v2.codec().adapt(binary, 1, {.status = 500, .body = "Input contains NaN"}));
  const Reply too_many{.status = 400, .body = "[request id: 1] inference request batch-size must be <= 16 for 'm'"};
  EXPECT_TRUE(v2.codec().adapt(binary, 17, too_many));
  EXPECT_EQ(v2.codec().max_rows(), 16);
  EXPECT_FALSE(v2.codec().adapt(binary, 16, too_many));
  EXPECT_TRUE(v2.codec().adapt(binary, 1, {.status = 422}));
  EXPECT_THAT(v2.body(), HasSubstr(R"("data":[1.0])"));
  EXPECT_FALSE(v2.codec().adapt(v2.encode(), 1, {.status = 422}));
}

TEST(KserveV2, ReadsJsonTensors) {
  Harness v2("kserve-v2");
  EXPECT_EQ(v2.decode(one_output(R"("shape":[2,1],"datatype":"FP64","data":[[0.1],[null]],"parameters":null)"), 2),
            "0.1 null");
  EXPECT_EQ(v2.decode(one_output(R"("data":[0.1,NaN],"shape":[2],"datatype":"FP32")"), 2), "0.10000000149011612 nan");
  EXPECT_THAT(v2.decode(one_output(R"("shape":[1,2],"data":[1,2])"), 2), HasSubstr("1 results for 2 rows"));
  EXPECT_THAT(v2.decode(one_output(R"("shape":[2],"data":[1,2,3,4])"), 2), HasSubstr("not what its shape says"));
  EXPECT_THAT(v2.decode(one_output(R"("shape":[1])"), 1), HasSubstr("has no data"));
  EXPECT_THAT(v2.decode(R"({"outputs":[{"name":"a"},{"name":"b"}]})", 1), HasSubstr("outputs 'a' and 'b'"));
}

TEST(KserveV2, ReadsBinaryAndJsonTensorsFromOneReply) {
  Harness v2("kserve-v2");
  v2.output(Float32, true, "h").output(Bool, false, "j").output(Text, false, "t");
  const std::string json = R"({"outputs":[{"name":"t","datatype":"BYTES","shape":[1],"parameters":)"
                           R"({"binary_data_size":5}},{"name":"j","shape":[1],"data":[true]},{"name":"h",)"
                           R"("datatype":"FP16","shape":[1,2],"parameters":{"binary_data_size":4}}]})";
  const std::string halves = bytes_of<std::uint16_t>({0x3c00, 0xc100});
  const std::string data = bytes_of<std::uint32_t>({1}) + "x" + halves;
  EXPECT_EQ(decode_binary(v2, json, data, 1), "[1,-2.5] | 1 | 'x'");
  EXPECT_THAT(decode_binary(v2, json, data.substr(1), 1), HasSubstr("less binary data"));
  EXPECT_THAT(decode_binary(v2, json, data + "!", 1), HasSubstr("more binary data"));
  EXPECT_THAT(decode_binary(v2, json, bytes_of<std::uint32_t>({2}) + "x" + halves, 1), HasSubstr("within a text"));
  EXPECT_THAT(v2.decode(json, 1, "inference-header-content-length:9999\n"), HasSubstr("does not fit its body"));
}

}  // namespace
}  // namespace sluice::testing
