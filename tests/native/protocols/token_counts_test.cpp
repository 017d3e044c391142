// What a request can cost, and what its reply says that it did.

#include <gmock/gmock.h>

#include <cmath>
#include <tuple>

#include "format.hpp"
#include "harness.hpp"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Le;
using ::testing::StartsWith;

using Counts = std::pair<std::optional<std::uint32_t>, std::optional<std::uint32_t>>;

Counts counts_of(const Usage& usage) { return {usage.input_tokens, usage.output_tokens}; }

Harness with_text(const std::string& protocol, const std::string& text = "hi", const std::string& params = "") {
  Harness harness(protocol);
  harness.options.params = params;
  if (protocol == "rerank") {
    harness.scalars("q", Type::Text, {"q"});
  }
  harness.scalars("x", Type::Text, {text});
  protocol == "rerank"              ? harness.output(Type::Float64)
  : protocol == "openai-embeddings" ? harness.output(Type::Float32, true)
                                    : harness.output(Type::Text);
  return harness;
}

// An answer that each protocol can read.
std::string reply_with(const std::string& usage) {
  return R"({"choices":[{"message":{"content":"a"},"finish_reason":"stop"}],"content":[{"text":"a"}],)"
         R"("stop_reason":"end_turn","output":{"message":{"content":[{"text":"a"}]}},"stopReason":"end_turn",)"
         R"("data":[{"embedding":[1]}],"results":[{"index":0,"score":1}],"usage":)" +
         usage + '}';
}

Counts billed(const std::string& protocol, const std::string& usage) {
  Harness harness = with_text(protocol);
  harness.decode(reply_with(usage), 1);
  EXPECT_EQ(counts_of(harness.codec().usage_of_unread({.status = 200, .body = reply_with(usage)})),
            counts_of(harness.usage));
  return counts_of(harness.usage);
}

std::string words(std::size_t count) {
  std::string text;
  while (count-- > 0) {
    text += "word ";
  }
  return text;
}

TEST(Usage, TellsTheKindsThatHavePricesOfTheirOwn) {
  using Kinds = std::tuple<std::optional<std::uint32_t>, std::uint32_t, std::uint32_t, std::uint32_t, bool>;
  const auto kinds = [](const std::string& usage) {
    const Usage found = with_text("openai-chat").codec().usage_of_unread({.status = 200, .body = reply_with(usage)});
    return Kinds(found.input_tokens, found.cached_input_tokens, found.cache_write_tokens, found.reasoning_tokens,
                 found.is_discounted);
  };
  EXPECT_EQ(kinds(R"({"input_tokens":20,"input_tokens_details":{"cached_tokens":8,"cache_write_tokens":4},)"
                  R"("output_tokens":9,"output_tokens_details":{"reasoning_tokens":7}},"service_tier":"flex")"),
            Kinds(20, 8, 4, 7, true));
  EXPECT_EQ(kinds(R"({"inputTokens":8,"cacheReadInputTokens":8,"cacheWriteInputTokens":4},"service_tier":"default")"),
            Kinds(20, 8, 4, 0, false));
  EXPECT_EQ(kinds(R"({"prompt_tokens":20,"completion_tokens":5,"total_tokens":32,)"
                  R"("extra_properties":{"google":{"traffic_type":"ON_DEMAND_FLEX"}}})"),
            Kinds(20, 0, 0, 7, true));
}

TEST(Usage, HasEveryTokenThatIsBilled) {
  EXPECT_EQ(billed("openai-chat", R"({"prompt_tokens":20,"completion_tokens":5,"total_tokens":1025})"),
            Counts(20, 1005));
  EXPECT_EQ(billed("openai-chat", R"({"prompt_tokens":20,"completion_tokens":5,)"
                                  R"("completion_tokens_details":{"reasoning_tokens":1000}})"),
            Counts(20, 1005));
  EXPECT_EQ(billed("openai-chat", R"({"prompt_tokens":20,"completion_tokens":1005,"total_tokens":1025,)"
                                  R"("prompt_tokens_details":{"cached_tokens":16},"cache_read_input_tokens":16,)"
                                  R"("completion_tokens_details":{"reasoning_tokens":1000}})"),
            Counts(20, 1005));
  EXPECT_EQ(billed("anthropic", R"({"input_tokens":1,"cache_read_input_tokens":10,)"
                                R"("cache_creation_input_tokens":100,"output_tokens":5})"),
            Counts(111, 5));
  EXPECT_EQ(billed("bedrock-converse", R"({"inputTokens":1,"cacheReadInputTokens":10,"cacheWriteInputTokens":100,)"
                                       R"("outputTokens":5,"totalTokens":116})"),
            Counts(111, 5));
  for (const char* protocol : {"openai-embeddings", "rerank"}) {
    for (const char* usage :
         {R"({"total_tokens":9})", R"({"prompt_tokens":9})", R"({"prompt_tokens":2,"total_tokens":9})"}) {
      EXPECT_EQ(billed(protocol, usage), Counts(9, std::nullopt)) << protocol << usage;
    }
  }
  EXPECT_EQ(billed("rerank", R"(null,"meta":{"billed_units":{"input_tokens":9}})"), Counts(9, std::nullopt));
}

TEST(Usage, IsEmptyWhereAServerDoesNotCount) {
  for (const char* protocol : {"openai-chat", "anthropic", "bedrock-converse", "openai-embeddings", "rerank"}) {
    for (const char* usage : {"null", R"({"prompt_tokens":0,"completion_tokens":0,"total_tokens":0})"}) {
      EXPECT_EQ(billed(protocol, usage), Counts()) << protocol << usage;
    }
  }
}

TEST(Usage, CountsForARowThatFails) {
  Harness harness = with_text("openai-chat");
  EXPECT_THAT(harness.decode(R"({"choices":[{"message":{"content":""},"finish_reason":"length"}],)"
                             R"("usage":{"prompt_tokens":20,"completion_tokens":50}})",
                             1),
              HasSubstr("cut off"));
  EXPECT_EQ(counts_of(harness.usage), Counts(20, 50));
}

TEST(MostCost, HasTheCapThatIsSent) {
  const auto output = [](const char* protocol, std::uint32_t max_tokens, const char* params) {
    Harness harness = with_text(protocol, "hi", params);
    harness.options.max_tokens = max_tokens;
    return harness.encode().most_cost.output;
  };
  EXPECT_EQ(output("openai-chat", 50, ""), 50);
  EXPECT_EQ(output("openai-chat", 50, R"({"n":3})"), 150);
  EXPECT_EQ(output("openai-chat", 0, R"({"max_completion_tokens":70})"), 70);
  EXPECT_EQ(output("openai-chat", 0, R"({"max_tokens":-1})"), INFINITY);
  EXPECT_EQ(output("openai-chat", 0, ""), INFINITY);
  EXPECT_EQ(output("anthropic", 0, ""), 4096);
  EXPECT_EQ(output("bedrock-converse", 0, R"({"inferenceConfig":{"maxTokens":70}})"), 70);
  EXPECT_EQ(output("bedrock-converse", 0, ""), INFINITY);
  EXPECT_EQ(output("openai-embeddings", 0, ""), 0);
  EXPECT_EQ(output("rerank", 0, ""), 0);
}

TEST(MostCost, HasATokenForEachByteOfText) {
  for (const char* protocol : {"openai-chat", "anthropic", "bedrock-converse", "openai-embeddings", "rerank"}) {
    EXPECT_THAT(with_text(protocol, words(2000)).encode().most_cost.input, AllOf(Ge(10'010), Le(10'400))) << protocol;
  }
  Harness photo("openai-chat");
  photo.column(typed(Type::Binary, "photo"), {"\"iVBORwAA" + std::string(400'000, 'A') + '"'}).output(Type::Text);
  EXPECT_THAT(photo.encode().most_cost.input, AllOf(Ge(48'169), Le(51'000)));
}

TEST(ACutInput, IsAnErrorWhereTheCountShowsIt) {
  const auto decode = [](const char* protocol, const std::string& text, int read, const char* params = "") {
    return with_text(protocol, text, params).decode(reply_with(formatted(R"({{"prompt_tokens":{}}})", read)), 1);
  };
  EXPECT_THAT(decode("openai-chat", words(4000), 2050), AllOf(StartsWith("<failed: "), HasSubstr("cut the prompt")));
  EXPECT_EQ(decode("openai-chat", words(4000), 4010), "'a'");
  EXPECT_EQ(decode("openai-chat", std::string(40'000, '-'), 700), "'a'");
  EXPECT_EQ(decode("openai-chat", words(4000), 1), "'a'") << "a count that is made up";
  EXPECT_THAT(decode("openai-embeddings", words(4000), 512), AllOf(StartsWith("doubt: "), HasSubstr("truncate")));
  EXPECT_EQ(decode("openai-embeddings", words(4000), 512, R"({"truncate":true})"), "[1]");
}

}  // namespace
}  // namespace sluice::testing
