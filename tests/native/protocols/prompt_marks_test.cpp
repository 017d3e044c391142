// Which requests ask the server to cache their start.

#include <gmock/gmock.h>

#include "format.hpp"
#include "harness.hpp"

namespace sluice::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Step = PromptCacheUse::Step;

constexpr std::string_view kMark = R"("cache_control":{"type":"ephemeral"})";
constexpr std::string_view kBreakpoint = R"("prompt_cache_breakpoint":{"mode":"explicit"})";
constexpr std::string_view kExplicit = R"("prompt_cache_options":{"mode":"explicit"})";
constexpr const char* kWritten = R"("input_tokens":9,"cache_creation_input_tokens":2000)";
constexpr const char* kWrittenUnasked = R"("prompt_tokens":2000,"prompt_tokens_details":{"cache_write_tokens":2000})";

std::string rubric() { return std::string(2000, 'r') + "."; }

// Three rows in one table, of which the last has no next.
class Chat : public Harness {
 public:
  Chat(const std::string& protocol, const std::string& system, const std::string& prompt = "") : Harness(protocol) {
    options.marks_prompts = true;
    options.system = system;
    options.prompt = prompt;
    scalars("x", Type::Text, {"a", "b", "c"}).output(Type::Text);
  }

  Request row(std::size_t row) { return encode(Range{row, row + 1}); }

  void answer(const Request& sent, const std::string& counts, std::size_t row = 0) {
    codec().on_answered(sent.prompt_cache);
    const std::string body =
        R"({"choices":[{"message":{"content":"y"},"finish_reason":"stop"}],"content":[{"text":"y"}],)"
        R"("stop_reason":"end_turn","usage":{)" +
        counts + "}}";
    EXPECT_EQ(decode({.status = 200, .body = body}, {row, row + 1}), "'y'");
  }

  bool refuse(const Request& sent, const std::string& words) {
    return codec().adapt(sent, 1, {.status = 400, .body = words});
  }
};

TEST(PromptMarks, AreWrittenOnlyForARowThatAnotherFollows) {
  Chat chat("anthropic", rubric());
  EXPECT_TRUE(chat.codec().wants_next_row());
  EXPECT_THAT(chat.row(2).text, Not(HasSubstr(kMark)));
  const Request first = chat.row(0);
  EXPECT_THAT(first.text, HasSubstr(formatted(R"("system":[{{"type":"text","text":"{}",{}}}])", rubric(), kMark)));
  EXPECT_FALSE(chat.codec().wants_next_row());
  chat.now += 3min;
  EXPECT_EQ(chat.row(2).prompt_cache.prefix, first.prompt_cache.prefix);
  chat.now += 5min;
  EXPECT_THAT(chat.row(2).text, Not(HasSubstr(kMark))) << "the server has forgotten it";
  EXPECT_TRUE(chat.codec().wants_next_row());
}

TEST(PromptMarks, LeaveAShortStartAndOneThatDiffersAlone) {
  EXPECT_THAT(Chat("anthropic", "Be brief.").row(0).text, Not(HasSubstr(kMark)));
  Chat late("anthropic", "{x} " + rubric(), "{x}");
  EXPECT_THAT(late.row(0).text, Not(HasSubstr(kMark)));
  EXPECT_THAT(late.codec().describe(), HasSubstr("2002 bytes of constant text come after {x} in system"));
  Chat off("anthropic", rubric());
  off.options.marks_prompts = false;
  EXPECT_EQ(off.row(0).prompt_cache.step, Step::kNone);
}

TEST(PromptMarks, StopAskingForPairsThatShareNothing) {
  Chat chat("anthropic", "{x} " + rubric(), "{x}");
  chat.row(0);
  EXPECT_TRUE(chat.codec().wants_next_row());
  for (int i = 0; i < 8; ++i) {
    chat.row(1);
  }
  EXPECT_FALSE(chat.codec().wants_next_row());
}

TEST(PromptMarks, SplitATextOnlyForAServerThatBillsWrites) {
  for (const bool bills : {false, true}) {
    Chat chat("anthropic", "", rubric() + "\nRow: {x}");
    const Request probe = chat.row(0);
    EXPECT_EQ(probe.prompt_cache.step, Step::kProbe);
    EXPECT_THAT(probe.text, Not(HasSubstr(kMark)));
    chat.answer(probe, bills ? R"("input_tokens":600,"cache_creation_input_tokens":0)" : R"("input_tokens":600)");
    const std::string next = chat.row(1).text;
    EXPECT_THAT(next, HasSubstr(bills ? formatted(R"(.\u000a",{}}},{{"type":"text","text":"Row: b"}}])", kMark)
                                      : R"(.\u000aRow: b")"));
  }
}

TEST(PromptMarks, FollowBedrocksText) {
  EXPECT_THAT(Chat("bedrock-converse", "", rubric() + " {x}").row(0).text,
              HasSubstr(R"(."},{"cachePoint":{"type":"default"}},{"text":" a"}])"));
}

TEST(PromptMarks, GoToOpenAiOnlyOnceItHasBilledAWrite) {
  Chat chat("openai-chat", rubric());
  const Request probe = chat.row(0);
  chat.answer(probe, R"("prompt_tokens":2000,"prompt_tokens_details":{"cache_write_tokens":0})");
  const Request plain = chat.row(1);
  EXPECT_THAT(probe.text + plain.text, Not(HasSubstr("prompt_cache")));
  chat.answer(plain, kWrittenUnasked, 1);
  EXPECT_THAT(chat.row(2).text, AllOf(HasSubstr(kExplicit), Not(HasSubstr(kBreakpoint))));
  EXPECT_THAT(chat.row(0).text, AllOf(HasSubstr(kExplicit), HasSubstr(kBreakpoint)));
}

TEST(PromptMarks, LetOpenAiWriteWholePromptsWhereTheyRepeat) {
  Chat chat("openai-chat", rubric());
  chat.answer(chat.row(0), kWrittenUnasked);
  chat.answer(chat.row(0), kWrittenUnasked);
  EXPECT_THAT(chat.row(0).text, AllOf(Not(HasSubstr(kExplicit)), HasSubstr(kBreakpoint)));
}

TEST(PromptMarks, EndAtARefusalThatNamesThem) {
  Chat chat("anthropic", rubric());
  EXPECT_TRUE(chat.refuse(chat.row(0), "cache_control: Extra inputs are not permitted"));
  const Request plain = chat.row(0);
  EXPECT_THAT(plain.text + chat.row(1).text, Not(HasSubstr(kMark)));
  EXPECT_FALSE(chat.refuse(plain, "cache_control"));
}

TEST(PromptMarks, LeaveARefusalOfTheUsersOwnMemberFinal) {
  Chat chat("openai-chat", rubric());
  const auto outcome_for = [rules = chat.codec().status_rules()](std::string_view member) {
    const std::string body = formatted(R"({{"error":{{"param":"{}","code":"unknown_parameter"}}}})", member);
    const auto found = std::ranges::find_if(rules, [&](const StatusRule& rule) {
      return rule.status == 400 && body.find(rule.marker) != std::string::npos;
    });
    return found == rules.end() ? AttemptOutcome::kRejection : found->outcome;
  };
  EXPECT_EQ(outcome_for("prompt_cache_retention"), AttemptOutcome::kFinal);
  EXPECT_EQ(outcome_for("prompt_cache_options"), AttemptOutcome::kBadRow);
  EXPECT_EQ(outcome_for("messages[0].content[0].prompt_cache_breakpoint"), AttemptOutcome::kBadRow);
}

TEST(PromptMarks, EndOnceRefusedRowsHavePassedWithoutThem) {
  Chat chat("anthropic", rubric());
  for (const bool is_rows_fault : {true, true, true, false, false}) {
    const Request trial = chat.row(0);
    ASSERT_EQ(trial.prompt_cache.step, Step::kTrial);
    ASSERT_TRUE(chat.refuse(trial, "Bad request"));
    const Request control = chat.row(0);
    EXPECT_THAT(control.text, Not(HasSubstr(kMark)));
    if (is_rows_fault) {
      EXPECT_FALSE(chat.refuse(control, "Bad request"));
    } else {
      chat.answer(control, R"("input_tokens":600)");
    }
  }
  EXPECT_THAT(chat.row(0).text, Not(HasSubstr(kMark)));
}

TEST(PromptMarks, RestWhileEnoughControlsAreOut) {
  Chat chat("anthropic", rubric());
  ASSERT_TRUE(chat.refuse(chat.row(0), "Bad request"));
  const Request first_control = chat.row(0);
  ASSERT_TRUE(chat.refuse(chat.row(0), "Bad request"));
  EXPECT_EQ(chat.row(0).prompt_cache.step, Step::kControl);
  EXPECT_EQ(chat.row(0).prompt_cache.step, Step::kNone);
  EXPECT_FALSE(chat.refuse(first_control, "Bad request"));
  EXPECT_EQ(chat.row(0).prompt_cache.step, Step::kTrial);
}

TEST(PromptMarks, EndWhereNothingReadsWhatTheyWrite) {
  Chat chat("anthropic", rubric());
  const auto marked_of_100 = [&](int reads_every) {
    int marked = 0;
    for (int i = 1; i <= 100; ++i) {
      const Request request = chat.row(0);
      marked += request.prompt_cache.has_marks() ? 1 : 0;
      chat.answer(request, i % reads_every == 0 ? R"("input_tokens":9,"cache_read_input_tokens":2000)" : kWritten);
    }
    return marked;
  };
  EXPECT_EQ(marked_of_100(3), 100);
  EXPECT_LE(marked_of_100(1000), 32 + 3);
  EXPECT_THAT(chat.codec().describe(), HasSubstr("left out"));
}

TEST(PromptMarks, ComeBackAfterAServerHasLostItsCache) {
  Chat chat("anthropic", rubric());
  const Request in_flight = chat.row(0);
  for (int i = 0; i < 100; ++i) {
    chat.answer(in_flight, kWritten);
  }
  int unmarked = 0;
  for (int i = 0; i < 100; ++i) {
    const Request request = chat.row(0);
    const bool is_marked = request.prompt_cache.has_marks();
    unmarked += is_marked ? 0 : 1;
    chat.answer(request, is_marked ? R"("input_tokens":9,"cache_read_input_tokens":2000)" : R"("input_tokens":2009)");
  }
  EXPECT_EQ(unmarked, 8);
}

}  // namespace
}  // namespace sluice::testing
