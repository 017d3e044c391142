#include <gmock/gmock.h>

#include "harness.hpp"

namespace sluice::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr const char* kListed = R"({"questions":[)";
constexpr const char* kNamed = R"({"questions":{)";

// Without labels, the answer is a boolean.
Harness deciding(const std::string& path, const Texts& labels = {"good", "bad"}) {
  Harness harness("decisions", path);
  harness.options.labels = labels;
  harness.options.model = "m";
  harness.options.system = "Judge the {kind}.";
  harness.options.prompt = "Text: {x}";
  harness.options.max_tokens = 9;
  harness.options.confidence = true;
  harness.scalars("kind", Type::Text, {"mood"}).scalars("x", Type::Text, {"hi"});
  harness.output(labels.empty() ? Type::Bool : Type::Text);
  return harness;
}

TEST(Decisions, AskInEachMakersShape) {
  EXPECT_EQ(deciding("/v1/systemone?a=1").body(),
            R"({"questions":{"answer":{"instructions":"Judge the mood.","type":"choice",)"
            R"("criteria":{"good":null,"bad":null}}},"model":"m","state":"Text: hi"})");
  EXPECT_EQ(deciding("/v1/decisions").body(),
            R"({"questions":[{"name":"answer","instructions":"Judge the mood.","type":"choice",)"
            R"("choices":[{"value":"good"},{"value":"bad"}]}],"model":"m","input":"Text: hi"})");
  Harness gemini = deciding("/v1/decisions");
  gemini.options.row_format = wire::RowFormat::Record;
  EXPECT_EQ(gemini.body(), R"({"questions":{"answer":{"instructions":"Judge the mood.","type":"choice",)"
                           R"("criteria":{"good":"","bad":""}}},"model":"m","input":"Text: hi"})");
  EXPECT_THAT(deciding("/v1/systemone", {}).body(), HasSubstr(R"("type":"noul"}})"));
  EXPECT_THAT(deciding("/v1/decisions", {}).body(), HasSubstr(R"("type":"predicate"}])"));
}

TEST(Decisions, GiveTheProbabilityOfTheLabel) {
  Harness harness = deciding("/v1/decisions");
  for (const char* reply :
       {R"({"answers":{"answer":{"choice":"bad","confidence":0.5,"probabilities":{"good":0.25,"bad":0.75}}}})",
        R"({"answers":[{"choice":"bad","confidence":0.5,"probabilities":[{"value":"good","probability":0.25},)"
        R"({"value":"bad","probability":0.75}]}]})"}) {
    EXPECT_EQ(harness.decode(reply, 1), "'bad'");
    EXPECT_EQ(harness.usage.confidence, 0.75);
  }
  Harness whether = deciding("/v1/decisions", {});
  EXPECT_EQ(whether.decode(R"({"answers":{"answer":{"noul":0.25}}})", 1), "0");
  EXPECT_EQ(whether.usage.confidence, 0.75);
  EXPECT_EQ(whether.decode(R"({"answers":[{"probability":0.875}]})", 1), "1");
  EXPECT_EQ(whether.usage.confidence, 0.875);
}

TEST(Decisions, MakeUpNeitherALabelNorAProbability) {
  Harness harness = deciding("/v1/decisions");
  EXPECT_THAT(harness.decode(R"({"answers":[{"type":"refusal"}]})", 1), StartsWith("<failed: the model refused"));
  EXPECT_THAT(harness.decode(R"({"prompt_feedback":{"block_reason":"safety"}})", 1), StartsWith("<failed: a content"));
  EXPECT_THAT(harness.decode(R"({"answers":[{"choice":"so so"}]})", 1), StartsWith("<failed: the answer is none"));
  EXPECT_THAT(harness.decode(R"({"answers":[]})", 1), StartsWith("error: the reply holds no answer"));
  EXPECT_THAT(deciding("/decisions", {}).decode(R"({"answers":[{"probability":7}]})", 1), StartsWith("<failed: "));
  const std::string bare = R"({"answers":[{"choice":"bad"}]})";
  EXPECT_THAT(harness.decode(bare, 1), StartsWith("fatal: it gives no probability"));
  harness.options.confidence = false;
  EXPECT_EQ(harness.decode(bare, 1), "'bad'");
}

TEST(Decisions, BillOnlyInput) {
  Harness harness = deciding("/v1/decisions", {});
  EXPECT_EQ(harness.encode().most_cost.output, 0);
  for (const std::string counts : {R"({"input_tokens":120,"output_tokens":12})",
                                   R"({"total_input_tokens":120,"total_output_tokens":12,"total_tokens":132})"}) {
    harness.decode(R"({"answers":[{"probability":1}],"usage":)" + counts + '}', 1);
    EXPECT_EQ(harness.usage.input_tokens, 120);
    EXPECT_EQ(harness.usage.output_tokens.value_or(0), 0);
  }
}

TEST(Decisions, TryTheOtherShapeOnce) {
  const Reply refusal{.status = 400, .body = "Invalid value at 'questions'"};
  Harness harness = deciding("/v1/decisions");
  const Request first = harness.encode();
  EXPECT_FALSE(harness.codec().adapt(first, 1, {.status = 400, .body = "too long"}));
  EXPECT_TRUE(harness.codec().adapt(first, 1, refusal));
  EXPECT_TRUE(harness.codec().adapt(first, 1, refusal)) << "another that was in flight";
  EXPECT_THAT(harness.body(), StartsWith(kNamed));
  EXPECT_TRUE(harness.codec().adapt(harness.encode(), 1, refusal));
  EXPECT_THAT(harness.body(), StartsWith(kListed));
  EXPECT_FALSE(harness.codec().adapt(harness.encode(), 1, refusal));
}

TEST(Decisions, KeepTheShapeThatWasAnswered) {
  const Reply refusal{.status = 400, .body = "questions: too long"};
  Harness harness = deciding("/v1/decisions", {});
  EXPECT_TRUE(harness.codec().adapt(harness.encode(), 1, refusal));
  harness.decode(R"({"answers":[{"probability":1}]})", 1);
  EXPECT_THAT(harness.body(), StartsWith(kListed));
  EXPECT_FALSE(harness.codec().adapt(harness.encode(), 1, refusal));
}

TEST(Decisions, TakeOnlyTextAndGiveOnlyOneLabel) {
  EXPECT_THAT(Harness("decisions").output(Type::Text).refusal(), HasSubstr("gives one label"));
  EXPECT_THAT(deciding("/decisions").column(typed(Type::Binary, "photo"), {"null"}).refusal(), HasSubstr("only text"));
}

}  // namespace
}  // namespace sluice::testing
