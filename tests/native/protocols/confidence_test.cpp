#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "format.hpp"
#include "harness.hpp"
#include "text_writer.hpp"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Optional;
using ::testing::StartsWith;

struct Choice {
  std::string text;
  double probability = 1;
};

// The first is the one that was written.
struct Token {
  std::vector<Choice> choices;
  bool is_listed = true;
};

using TokenList = std::vector<Token>;

Token sure(std::string text) { return {{{std::move(text)}}}; }
Token among(std::vector<Choice> choices) { return {std::move(choices)}; }

std::string members_of(const Choice& choice) {
  std::string bytes;
  for (const char byte : choice.text) {
    bytes += formatted("{}{}", bytes.empty() ? "" : ",", static_cast<unsigned char>(byte));
  }
  return formatted(R"("token":"?","bytes":[{}],"logprob":{})", bytes, std::log(choice.probability));
}

std::string list_for(const TokenList& tokens) {
  std::string list;
  for (const Token& token : tokens) {
    std::string top;
    for (const Choice& choice : std::span(token.choices).subspan(token.is_listed ? 0 : 1)) {
      top += formatted("{}{{{}}}", top.empty() ? "" : ",", members_of(choice));
    }
    list += formatted(R"({}{{{},"top_logprobs":[{}]}})", list.empty() ? "" : ",", members_of(token.choices[0]), top);
  }
  return '[' + list + ']';
}

std::string text_of(const TokenList& tokens) {
  std::string text;
  for (const Token& token : tokens) {
    text += token.choices[0].text;
  }
  return text;
}

std::string completion_with(const std::string& content, const std::string& list) {
  return formatted(
      R"({{"choices":[{{"message":{{"content":{}}},"finish_reason":"stop","logprobs":{{"content":{}}}}}]}})",
      json_quoted(content), list);
}

// Without labels, the answer is a boolean.
Harness asking(const Texts& labels, const std::string& protocol = "openai-chat", const std::string& row = "hi") {
  Harness harness(protocol);
  harness.options.labels = labels;
  harness.options.confidence = true;
  harness.scalars("x", Type::Text, {row}).output(labels.empty() ? Type::Bool : Type::Text);
  return harness;
}

std::optional<double> confidence_of(const Texts& labels, const TokenList& tokens) {
  Harness harness = asking(labels);
  const std::string score = harness.decode(completion_with(text_of(tokens), list_for(tokens)), 1);
  EXPECT_EQ(score.starts_with("<failed: its log probabilities do not show"), !harness.usage.confidence) << score;
  return harness.usage.confidence;
}

TokenList wrapped(TokenList label) {
  label.insert(label.begin(), {sure("{\""), sure("answer"), sure("\":\"")});
  label.push_back(sure("\"}"));
  return label;
}

auto near(double probability) { return Optional(DoubleNear(probability, 1e-9)); }

TEST(Confidence, IsAskedForOnlyWithTheOption) {
  EXPECT_THAT(asking({"a", "b"}).body(), HasSubstr(R"("logprobs":true,"top_logprobs":20,)"));
  EXPECT_THAT(asking({}, "openai-responses").body(),
              HasSubstr(R"("include":["message.output_text.logprobs"],"top_logprobs":20,)"));
  Harness fewer = asking({});
  fewer.options.params = R"({"top_logprobs":5})";
  EXPECT_THAT(fewer.body(), StartsWith(R"({"top_logprobs":5,"logprobs":true,"response_format")"));
  Harness plain = asking({"a", "b"});
  plain.options.confidence = false;
  EXPECT_THAT(plain.body(), Not(HasSubstr("logprobs")));
  EXPECT_EQ(plain.decode(completion_with("a", list_for({sure("a")})), 1), "'a'");
  EXPECT_EQ(plain.usage.confidence, std::nullopt);
}

TEST(Confidence, CountsOnlyTheLabelsOwnTokensAndOnlyAllowedLabels) {
  const TokenList tokens{among({{"{\"", 1e-5}, {"good", 0.9}}), sure("answer"), among({{"\":\"", 0.01}, {"s", 0.9}}),
                         among({{"bad", 0.2}, {"The", 0.6}, {"good", 0.1}, {"Bad", 0.05}, {" good", 0.04}}),
                         among({{"\"}", 0.1}, {"ly", 0.9}})};
  EXPECT_THAT(confidence_of({"good", "bad"}, tokens), near(0.25 / 0.35));
}

TEST(Confidence, FollowsLabelsThatBeginAlike) {
  const TokenList tokens = wrapped({among({{"very", 0.5}, {"Very", 0.1}, {"so", 0.3}, {"very good", 0.1}}),
                                    among({{" good", 0.6}, {" bad", 0.2}, {" much", 0.2}})});
  EXPECT_THAT(confidence_of({"very good", "very bad", "so so"}, tokens), near(0.1 + (0.6 * 0.75)));
}

TEST(Confidence, TellsALabelFromALongerOneByItsEnd) {
  const TokenList one{sure("{\"answer\":\""), among({{"1", 0.8}, {"2", 0.2}}),
                      among({{"\"}", 0.5}, {"\"", 0.25}, {"0", 0.25}})};
  EXPECT_THAT(confidence_of({"1", "2", "10"}, one), near(0.8 * 0.75));
  EXPECT_THAT(confidence_of({"bill", "billing"}, wrapped({among({{"billing", 0.6}, {"bill", 0.4}})})), near(0.6));
}

TEST(Confidence, ReadsTokensThatSpanTheQuote) {
  const TokenList spanning{sure("{\"answer\":"), among({{" \"good", 0.6}, {"\"bad", 0.2}, {"bad", 0.2}}), sure("\"}")};
  EXPECT_THAT(confidence_of({"good", "bad"}, spanning), near(0.75));
  const TokenList earlier{sure("{\"answer"), among({{"\":\"", 0.5}, {"\":", 0.3}, {"\":\"-", 0.2}}),
                          among({{"+", 0.9}, {"-", 0.1}}), sure("\"}")};
  EXPECT_THAT(confidence_of({"+", "-"}, earlier), near(0.8 * 0.9));
}

TEST(Confidence, KeepsLabelsApartThatDifferOnlyInCase) {
  EXPECT_THAT(confidence_of({"us", "US"}, wrapped({among({{"US", 0.7}, {"us", 0.3}})})), near(0.7));
}

TEST(Confidence, ReadsLabelsWithEscapesAndPartsOfCharacters) {
  const TokenList parts = wrapped({sure("\xC3"), among({{"\xA4", 0.75}, {"\xB6", 0.25}})});
  EXPECT_THAT(confidence_of({"ä", "ö"}, parts), near(0.75));
  EXPECT_THAT(confidence_of({"\"a", "answer"}, wrapped({among({{"\\\"", 0.6}, {"answer", 0.4}}), sure("a")})),
              near(0.6));
  EXPECT_THAT(confidence_of({"\"a", "answer"}, wrapped({among({{"answer", 0.6}, {"\\\"", 0.4}})})), near(0.6));
}

TEST(Confidence, OfABooleanCountsEachSpelling) {
  const TokenList tokens{sure("{\"answer\":"), among({{" false", 0.4}, {"false", 0.2}, {" true", 0.2}, {" \"", 0.2}}),
                         sure("}")};
  EXPECT_THAT(confidence_of({}, tokens), near(0.75));
}

TEST(Confidence, GivesALabelThatIsNotListedTheMostThatItCanHaveHad) {
  EXPECT_THAT(confidence_of({"a", "b", "c"}, wrapped({among({{"a", 0.5}, {"x", 0.05}})})), near(0.5 / 0.6));
  EXPECT_THAT(confidence_of({"a", "b", "c"}, wrapped({among({{"a", 0.9}, {"x", 0.09}})})), near(0.9 / 0.91));
  // The schema has forced a label on a model that would write none.
  const Token forced{.choices = {{"a", 0.001}, {"x", 0.5}, {"y", 0.009}}, .is_listed = false};
  EXPECT_THAT(confidence_of({"a", "b"}, wrapped({forced})), near(0.1));
}

TEST(Confidence, IsNotThatOfADraftInTheReasoning) {
  TokenList tokens = wrapped({among({{"a", 0.99}, {"b", 0.01}})});
  tokens.insert(tokens.begin(), sure("<think>"));
  tokens.push_back(sure("</think>\n"));
  std::ranges::copy(wrapped({among({{"a", 0.6}, {"b", 0.4}})}), std::back_inserter(tokens));
  EXPECT_THAT(confidence_of({"a", "b"}, tokens), near(0.6));
  Harness apart = asking({"a", "b"});
  tokens.push_back(sure("<|end|>"));
  EXPECT_EQ(apart.decode(completion_with(R"({"answer":"a"})", list_for(tokens)), 1), "'a'");
  EXPECT_THAT(apart.usage.confidence, near(0.6));
}

TEST(Confidence, ReadsTheAnswerOfAServerThatIgnoresTheSchema) {
  const Token label = among({{"Good", 0.6}, {"bad", 0.2}, {"goodness", 0.2}});
  EXPECT_THAT(confidence_of({"good", "bad"}, {label}), near(0.75));
  EXPECT_THAT(confidence_of({"good", "bad"}, {sure("```json\n{\"answer\": \""), label, sure("\"}\n```")}), near(0.75));
}

TEST(Confidence, IsNeverMadeUpFromTokensThatDoNotShowIt) {
  // Nothing says how likely the end was.
  EXPECT_EQ(confidence_of({"1", "10"}, {sure("1")}), std::nullopt);
  const Token joined{.choices = {{"ä", 0.9}, {"\xA4", 0.9}, {"\xA5", 0.1}}, .is_listed = false};
  EXPECT_EQ(confidence_of({"ä", "b"}, wrapped({joined})), std::nullopt);
  EXPECT_EQ(confidence_of({"a", "b"}, {sure(R"({"draft":{"answer":"b"},"answer":"a"})")}), std::nullopt);
  EXPECT_THAT(asking({"a", "b"}).decode(completion_with("a", list_for({sure("b")})), 1), StartsWith("<failed: "));
}

TEST(Confidence, ComesWithResponses) {
  const TokenList tokens = wrapped({among({{"a", 0.6}, {"b", 0.2}})});
  Harness harness = asking({"a", "b"}, "openai-responses");
  const auto reply = [&](const std::string& list) {
    return formatted(
        R"({{"status":"completed","output":[{{"type":"message","content":[{{"text":{},"logprobs":{}}}]}}]}})",
        json_quoted(text_of(tokens)), list);
  };
  EXPECT_EQ(harness.decode(reply(list_for(tokens)), 1), "'a'");
  EXPECT_THAT(harness.usage.confidence, near(0.75));
  EXPECT_THAT(harness.decode(reply("[]"), 1), StartsWith("fatal: "));
}

TEST(Confidence, EndsTheStreamOfAServerThatIgnoresTheRequestForIt) {
  for (const char* list : {"null", "[]", R"([{"token":"a","logprob":0,"top_logprobs":[]}])"}) {
    EXPECT_THAT(asking({"a", "b"}).decode(completion_with("a", list), 1),
                AllOf(StartsWith("fatal: the reply has no log probabilities"), HasSubstr("minConfidence")));
  }
  EXPECT_THAT(asking({}).decode(R"({"choices":[{"message":{"refusal":"No."}}]})", 1), StartsWith("<failed: the model"));
  EXPECT_THAT(asking({}).decode(completion_with("", "null"), 1), StartsWith("<retried once: "));
}

TEST(Confidence, EndsTheStreamOfAServerThatRefusesItButNotOfOneThatQuotesTheRequest) {
  const auto ending = [](Harness harness, const std::string& words) -> std::optional<FailureKind> {
    try {
      harness.codec().adapt(harness.encode(), 1, {.status = 400, .body = words});
    } catch (const StreamError& error) {
      return error.kind();
    }
    return std::nullopt;
  };
  EXPECT_EQ(ending(asking({}), "Logprobs is not enabled for this model"), FailureKind::kConfiguration);
  EXPECT_EQ(ending(asking({}, "openai-chat", "logprobs"), "Cannot read: logprobs"), std::nullopt);
  EXPECT_EQ(ending(asking({}), "Too long: " + asking({}).body()), std::nullopt);
  Harness line = asking({});
  line.options.in_batch = true;
  EXPECT_EQ(ending(std::move(line), "logprobs is not supported"), std::nullopt);
}

TEST(Confidence, IsRefusedWhereThereCanBeNone) {
  for (const char* protocol : {"anthropic", "bedrock-converse"}) {
    EXPECT_THAT(asking({}, protocol).refusal(), HasSubstr("no log probabilities"));
  }
  Harness several("openai-chat");
  several.options.confidence = true;
  several.options.labels = {"a", "b"};
  EXPECT_THAT(several.output(Type::Text, true).refusal(), HasSubstr("that of one label"));
}

}  // namespace
}  // namespace sluice::testing
