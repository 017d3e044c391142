#include <gmock/gmock.h>

#include <array>
#include <random>

#include "harness.hpp"
#include "json_document.hpp"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;

std::string as_floats(const std::string& reply, std::size_t rows) {
  return Harness("json").output(Type::Float32, true).decode(reply, rows);
}

TEST(FloatList, ReadsRowsInEveryLayout) {
  for (const char* reply : {"[[0.5000000,-1e-3],[2,3.25]]", "[[0.5, -0.001], [2.0, 3.25]]",
                            "[\n [\n 0.5 ,\n -0.001\n ],[2,3.25]]\n", "[[[0.5,-0.001]],[[2],[3.25]]]",
                            R"({"a[1]":[[0.5,-0.001],[2,3.25]]})", R"([{"[":[0.5,-0.001]},{"[":[2,3.25]}])"}) {
    EXPECT_EQ(as_floats(reply, 2), "[0.5,-0.001] [2,3.25]") << reply;
  }
  EXPECT_EQ(as_floats("[[1,null],[],null,[NaN]]", 4), "[1,null] [] null [nan]");
}

TEST(FloatList, TakesOneValueOfARowOrARowOfAPath) {
  Harness indexed("json");
  indexed.options.output_index = 1;
  EXPECT_EQ(indexed.output(Type::Float32).decode("[[0.25,0.75],[1,0]]", 2), "0.75 0");
  Harness nested("json");
  nested.options.reply_path = {"1"};
  EXPECT_EQ(nested.output(Type::Float32).decode("[[0.25,0.75],[1,0]]", 2), "1 0");
}

TEST(FloatList, RefusesWhatIsNoJsonOrNoFloat) {
  for (const char* reply : {"[[1,]]", "[[,1]]", "[[01]]", "[[.5]]", "[[1.]]", "[[1.e3]]", "[[+1]]", "[[inf]]",
                            "[[1 2]]", "[[1,2", "[[1]][2]"}) {
    EXPECT_THAT(as_floats(reply, 1), HasSubstr("cannot be read as JSON")) << reply;
  }
  EXPECT_THAT(as_floats("[[0.5,16777217]]", 1), HasSubstr("would change"));
}

TEST(FloatList, JudgesAnyTextAsTheParserAloneDoes) {
  constexpr std::array kPieces{"[", "[", "]", "]", ",", ",", "0", "1", "-", ".", "e", " ", "\"", "0.1234567"};
  std::mt19937_64 random(20261226);  // NOLINT(bugprone-random-generator-seed)
  int valid = 0;
  for (int i = 0; i < 30000; ++i) {
    std::string text = "[[";
    for (std::size_t left = 1 + (random() % 5); left > 0; --left) {
      text += kPieces.at(random() % kPieces.size());
    }
    text += "]]";
    const bool is_json = json::Document(text).error().empty();
    ASSERT_EQ(json::Document(text, json::Lists::kRowsAsFloats).error().empty(), is_json) << text;
    valid += is_json ? 1 : 0;
  }
  EXPECT_GT(valid, 1000);
}

}  // namespace
}  // namespace sluice::testing
