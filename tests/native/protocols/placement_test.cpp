// Which result is for which row. Where an error gives advice, a test follows it.

#include <gmock/gmock.h>

#include "format.hpp"
#include "harness.hpp"
#include "matchers.hpp"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

Reply ok(std::string body) { return {.status = 200, .body = std::move(body)}; }

auto in_doubt() { return StartsWith("doubt: "); }

Harness with_ids(const char* protocol, const char* output_name, const char* match_on = "",
                 const Texts& ids = {"7", "8", "9007199254740993"}) {
  Harness harness(protocol);
  harness.options.output_name = output_name;
  harness.options.match_on = match_on;
  harness.scalars("id", Type::Int64, ids);
  return harness;
}

Texts numbers(std::size_t count) {
  Texts texts(count);
  for (std::size_t i = 0; i < count; ++i) {
    texts[i] = std::to_string(i);
  }
  return texts;
}

// Each result has its row's number under `key`, and as its score.
std::string reversed(const char* key, std::size_t rows) {
  std::string reply = "[";
  while (rows-- > 0) {
    reply += formatted(R"({{"{0}":{1},"s":{1}}}{2})", key, rows, rows == 0 ? "]" : ",");
  }
  return reply;
}

std::string reversed_csv(const char* key, std::size_t rows) {
  std::string reply = formatted("{},s\n", key);
  while (rows-- > 0) {
    reply += formatted("{0},{0}\n", rows);
  }
  return reply;
}

TEST(Placement, FollowsAnIndexOnceALargeReplyHasHadOne) {
  const auto after_large = [](const char* protocol, const char* output_name, const char* reply) {
    Harness harness = with_ids(protocol, output_name);
    EXPECT_THAT(harness.decode(reply, 3), AllOf(in_doubt(), HasSubstr("matchOn=index")));
    const auto large = protocol == std::string_view("csv") ? reversed_csv : reversed;
    EXPECT_THAT(harness.decode(large("index", 19), 19), in_doubt());
    EXPECT_EQ(harness.outcomes(ok(large("index", 20)), {0, 20}), numbers(20));
    return harness.outcomes(ok(reply), {0, 3});
  };
  const char* three = R"([{"index":2,"s":1.0},{"index":1,"s":0.5},{"index":0,"s":0.0}])";
  EXPECT_THAT(after_large("json", "s", three), ElementsAre("0", "0.5", "1"));
  EXPECT_EQ(with_ids("json", "s", "index").decode(three, 3), "0 0.5 1");
  EXPECT_EQ(after_large("mlflow", "s", R"({"predictions":{"index":[1,2,0],"s":[1,2,0]}})"), numbers(3));
  EXPECT_EQ(after_large("csv", "s", ",s\n1,1\n2,2\n0,0\n"), numbers(3));
  EXPECT_THAT(after_large("json", "", R"([{"error":"no face","at":1,"n":2},{"index":0,"s":0},{"index":1,"s":1}])"),
              ElementsAre("0", "1", failed("no face")));
}

TEST(Placement, SeesAnIdWithinAnObjectOfTheResult) {
  const char* swapped = R"([{"input":{"id":8},"s":2},{"input":{"id":7},"s":1}])";
  EXPECT_THAT(with_ids("json", "s").decode(swapped, 2), AllOf(in_doubt(), HasSubstr("matchOn=input.id=id")));
  EXPECT_EQ(with_ids("json", "s", "input.id=id").decode(swapped, 2), "1 2");
}

TEST(Placement, FollowsNoIndexThatMayCountSomethingElse) {
  const char* swapped = R"([{"index":1,"s":0.9},{"index":0,"s":0.2}])";
  Harness classes = with_ids("json", "s");
  EXPECT_THAT(classes.decode(swapped, 2), in_doubt());
  EXPECT_EQ(classes.decode(R"([{"index":1,"s":0.9}])", 1), "0.9");
  EXPECT_EQ(classes.decode(R"([{"index":5,"s":1},{"index":0,"s":2}])", 2), "1 2");
  EXPECT_THAT(classes.decode(reversed("index", 20), 20), in_doubt());
  EXPECT_THAT(with_ids("json", "").decode(R"([{"index":1},{"index":0}])", 2), in_doubt());
  EXPECT_THAT(with_ids("json", "s").decode(R"([{"index":2,"s":1},{"index":1,"s":2}])", 2), in_doubt());
  EXPECT_EQ(with_ids("json", "s").decode(R"([{"index":1,"s":1},{"index":2,"s":2}])", 2), "1 2");
}

TEST(Placement, NamesMatchOnWhereAnEchoContradictsThePositions) {
  for (const auto& [protocol, reply] :
       {std::pair{"json", R"([{"id":9007199254740993,"s":2},{"id":"7","s":0},{"id":8.0,"s":1}])"},
        std::pair{"tensorflow", R"({"outputs":{"id":[[8],[7],[9007199254740993]],"s":[1,0,2]}})"},
        std::pair{"csv", "id,s\n8,1\n7,0\n9007199254740993,2\n"}}) {
    EXPECT_THAT(with_ids(protocol, "s").decode(reply, 3), AllOf(in_doubt(), HasSubstr("Set matchOn=id")));
    EXPECT_EQ(with_ids(protocol, "s", "id").decode(reply, 3), "0 1 2");
  }
  EXPECT_EQ(with_ids("json", "s").decode(R"([{"id":8,"s":0},{"id":100,"s":1}])", 2), "0 1") << "ids of its own";
}

TEST(Placement, EndsTheTaskForAnEchoOnlyWhenSure) {
  Harness echoing = with_ids("json", "s", "", numbers(20));
  EXPECT_THAT(echoing.decode(reversed("id", 20), 20), in_doubt());
  EXPECT_EQ(echoing.decode(reversed("id", 1), 1), "0");
  EXPECT_THAT(echoing.decode(reversed("id", 20), 20), AllOf(StartsWith("fatal: "), HasSubstr("Set matchOn=id")));
}

TEST(Placement, IgnoresAnOutputThatOnlySharesAFeaturesName) {
  Harness json("json");
  json.options.output_name = "confidence";
  json.scalars("category", Type::Text, {"A", "B", "A"});
  const char* crossed = R"([{"category":"B","confidence":1},{"category":"A","confidence":2}])";
  EXPECT_EQ(json.decode(ok(R"([{"category":"A","confidence":3}])"), {2, 3}), "3");
  EXPECT_THAT(json.decode(crossed, 2), in_doubt());
  EXPECT_EQ(json.decode(R"([{"category":"B","confidence":1}])", 1), "1");
  EXPECT_EQ(json.decode(crossed, 2), "1 2");
}

TEST(Placement, NeverGuessesWithMatchOn) {
  EXPECT_THAT(with_ids("json", "", "id").outcomes(ok(R"([{"id":8,"s":1}])"), {0, 2}),
              ElementsAre(failed("no result for the row"), "1"));
  EXPECT_THAT(with_ids("json", "s", "id").decode(R"([{"id":1,"s":1}])", 1), HasSubstr("Check matchOn"));
  EXPECT_THAT(with_ids("json", "s", "id").decode(R"([{"error":"no face"}])", 1), HasSubstr("no face"));
  EXPECT_THAT(with_ids("json", "s", "id", {"7", "7"}).decode(R"([{"id":7,"s":1},{"id":7,"s":2}])", 2), in_doubt());
  EXPECT_THAT(with_ids("json", "s", "key").scalars("x", Type::Int64, numbers(3)).refusal(),
              HasSubstr("must be index, or a feature"));
  EXPECT_THAT(with_ids("json", "s", "id=key").refusal(), HasSubstr("KEY=FEATURE"));
}

TEST(Placement, NeverGoesByPositionWhereAnEchoHasAnotherName) {
  const auto decode = [](const char* protocol, const char* match_on, const char* reply) {
    Harness harness(protocol);
    harness.options.output_name = "s";
    harness.options.match_on = match_on;
    return harness.scalars("ids", Type::Int64, {"9", "7", "8"}).decode(reply, 3);
  };
  for (const auto& [protocol, reply] : {std::pair{"json", R"([{"id":7,"s":1},{"id":8,"s":2},{"id":9,"s":0}])"},
                                        std::pair{"mlflow", R"({"predictions":{"id":[7,8,9],"s":[1,2,0]}})"},
                                        std::pair{"csv", "id,s\n7,1\n8,2\n9,0\n"}}) {
    EXPECT_THAT(decode(protocol, "", reply), AllOf(in_doubt(), HasSubstr("Set matchOn=id=ids")));
    EXPECT_EQ(decode(protocol, "id=ids", reply), "0 1 2");
    EXPECT_EQ(decode(protocol, "id", reply), "0 1 2");
  }
  EXPECT_EQ(decode("json", "", R"([{"id":9,"s":0},{"id":7,"s":1},{"id":8,"s":2}])"), "0 1 2");
  EXPECT_EQ(decode("json", "", R"([{"s":7},{"s":8},{"s":9}])"), "7 8 9") << "a lone key is the score";
}

}  // namespace
}  // namespace sluice::testing
