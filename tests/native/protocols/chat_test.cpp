#include <gmock/gmock.h>

#include "format.hpp"
#include "harness.hpp"
#include "json_document.hpp"
#include "matchers.hpp"
#include "text_writer.hpp"

namespace sluice::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;
using ::testing::StartsWith;

Harness chat(const std::string& protocol, Field output = typed(Type::Text)) {
  Harness harness(protocol);
  harness.scalars("x", Type::Text, {"hi"}).output(std::move(output));
  return harness;
}

std::string completion(const std::string& content, const std::string& reason = "stop") {
  return formatted(R"({{"choices":[{{"message":{{"content":{},"refusal":null}},"finish_reason":"{}"}}]}})",
                   json_quoted(content), reason);
}

auto asked_once_more(const std::string& why) { return AllOf(StartsWith("<retried once: "), HasSubstr(why)); }

Reply refusal(std::string body) { return {.status = 400, .body = std::move(body)}; }

Field conversation() { return list_of(struct_of({typed(Type::Text, "Role"), typed(Type::Text, "content")}), "turns"); }

Harness extractor() {
  Field stars = typed(Type::Int8, "stars");
  stars.required = true;
  stars.description = R"(1 to "5")";
  Harness harness = chat("openai-chat", stars);
  harness.output(list_of(typed(Type::Text), "faults"));
  return harness;
}

TEST(Chat, SendsNothingOptional) {
  EXPECT_EQ(chat("openai-chat").body(), R"({"messages":[{"role":"user","content":"hi"}]})");
  EXPECT_EQ(chat("anthropic").body(), R"({"max_tokens":4096,"messages":[{"role":"user","content":"hi"}]})");
}

TEST(Chat, FillsATemplateOnce) {
  Harness harness("openai-chat");
  harness.options.system = "Speak {Lang}.";
  harness.options.prompt = R"({{"n":{n}}} {text} {tags})";
  harness.scalars("lang", Type::Text, {"de"}).scalars("n", Type::Float64, {"null"});
  harness.scalars("text", Type::Text, {"{lang}\"\n"}).lists("tags", Type::Int32, {{"1", "2"}}).output(Type::Text);
  EXPECT_EQ(harness.body(), R"({"messages":[{"role":"system","content":"Speak de."},)"
                            R"({"role":"user","content":"{\"n\":} {lang}\"\u000a [1,2]"}]})");
}

TEST(Chat, PutsAConversationsInstructionsWhereTheServiceTakesThem) {
  Harness harness("anthropic");
  harness.options.system = "One.";
  harness.options.max_tokens = 9;
  harness.column(conversation(), {R"([{"Role":"System","content":"Two."},{"Role":"USER","content":"a"}])",
                                  R"([{"Role":"user"}])", "null"});
  harness.output(Type::Text);
  EXPECT_EQ(harness.body(Range{0, 1}),
            R"({"max_tokens":9,"messages":[{"role":"user","content":"a"}],"system":"One.\u000a\u000aTwo."})");
  EXPECT_THAT(harness.screen(), ElementsAre(Pair(1, HasSubstr("without a role")), Pair(2, HasSubstr("is null"))));
}

TEST(Chat, SendsBinaryFeaturesAsImages) {
  const auto body_for = [](const std::string& protocol) {
    Harness harness(protocol);
    harness.scalars("x", Type::Text, {"what?", "what?"}).output(Type::Text);
    harness.column(typed(Type::Binary, "photo"), {R"("iVBORw==")", R"("JVBERg==")"});
    EXPECT_THAT(harness.screen(), ElementsAre(Pair(1, HasSubstr("'photo' is no PNG"))));
    return harness.body(Range{0, 1});
  };
  EXPECT_THAT(body_for("openai-chat"),
              HasSubstr(R"([{"type":"image_url","image_url":{"url":"data:image/png;base64,iVBORw=="}},)"
                        R"({"type":"text","text":"what?"}])"));
  EXPECT_THAT(body_for("anthropic"),
              HasSubstr(R"({"type":"image","source":{"type":"base64","media_type":"image/png","data":"iVBORw=="}})"));
  EXPECT_THAT(body_for("bedrock-converse"),
              HasSubstr(R"([{"image":{"format":"png","source":{"bytes":"iVBORw=="}}},{"text":"what?"}])"));
}

TEST(Chat, SendsDocumentsAndAudioWhereTheProtocolHasThem) {
  const auto with_files = [](const std::string& protocol) {
    Harness harness(protocol);
    // "%PDF-", "RIFF....WAVE" and an MP3 frame.
    harness.column(typed(Type::Binary, "file"), {R"("JVBERi0=")", R"("UklGRgAAAABXQVZF")", R"("//uQ")"});
    harness.output(Type::Text);
    return harness;
  };
  EXPECT_THAT(with_files("openai-chat").body(Range{0, 1}),
              HasSubstr(R"({"filename":"document-1.pdf","file_data":"data:application/pdf;base64,JVBERi0="})"));
  EXPECT_THAT(with_files("openai-chat").body(Range{1, 2}), HasSubstr(R"({"data":"UklGRgAAAABXQVZF","format":"wav"})"));
  EXPECT_THAT(with_files("bedrock-converse").body(Range{2, 3}),
              HasSubstr(R"({"audio":{"format":"mp3","source":{"bytes":"//uQ"}}})"));
  for (const char* protocol : {"anthropic", "openai-responses"}) {
    EXPECT_THAT(with_files(protocol).screen(),
                ElementsAre(Pair(1, HasSubstr("'file' is audio")), Pair(2, HasSubstr("'file' is audio"))));
  }
}

TEST(Chat, WritesExamplesAnswersAsTheSchemaDemands) {
  const auto sent = [](Field output, const Texts& labels, const Texts& answers) {
    Harness harness = chat("openai-chat", std::move(output));
    harness.options.labels = labels;
    std::string turns;
    for (const std::string& answer : answers) {
      turns += formatted(R"({}{{"Role":"assistant","content":{}}})", turns.empty() ? "" : ",", json_quoted(answer));
    }
    const std::string body = harness.column(conversation(), {'[' + turns + ']'}).body();
    const json::Document document(body);
    Texts contents;
    for (const json::Value& message : document.root()["messages"]) {
      contents.emplace_back(message["content"].text());
    }
    contents.pop_back();
    return contents;
  };
  EXPECT_THAT(sent(typed(Type::Text), {"a", "1"}, {"a", "1", R"({"answer": "a"})"}),
              ElementsAre(R"({"answer":"a"})", R"({"answer":"1"})", R"({"answer":"a"})"));
  EXPECT_THAT(sent(typed(Type::Text), {"bad"}, {"Bad"}), ElementsAre(R"({"answer":"bad"})"));
  EXPECT_THAT(sent(list_of(typed(Type::Text)), {"a", "B"}, {R"(["A", "b"])"}), ElementsAre(R"({"answer":["a","B"]})"));
  EXPECT_THAT(sent(list_of(typed(Type::Int32)), {}, {"[1, 2]"}), ElementsAre(R"({"answer":[1, 2]})"));
  EXPECT_THAT(sent(typed(Type::Int32), {}, {R"(1,"more":2)"}), ElementsAre(R"(1,"more":2)"));
  EXPECT_THAT(sent(typed(Type::Text), {"yes"}, {"yes", "Hello."}), ElementsAre("yes", "Hello.")) << "a real chat";
  EXPECT_THAT(sent(typed(Type::Text), {}, {"yes"}), ElementsAre("yes")) << "free text";
}

TEST(Chat, WritesTheTierInEachServicesWay) {
  const auto flex = [](const std::string& protocol, const std::string& path = "/") {
    Harness harness = chat(protocol);
    harness.target = path;
    harness.options.service_tier = "flex";
    return harness.encode();
  };
  EXPECT_THAT(flex("openai-chat").text, StartsWith(R"({"service_tier":"flex",)"));
  EXPECT_THAT(flex("openai-responses").text, StartsWith(R"({"service_tier":"flex",)"));
  EXPECT_THAT(flex("bedrock-converse").text, StartsWith(R"({"serviceTier":{"type":"flex"},)"));
  const Request vertex = flex("openai-chat", "/v1/projects/p/locations/global/endpoints/openapi/chat/completions");
  EXPECT_THAT(vertex.text, Not(HasSubstr("flex")));
  EXPECT_EQ(vertex.headers.find("x-vertex-ai-llm-shared-request-type"), "flex");
}

TEST(Responses, AreNotStoredUnlessTheUserSaysSo) {
  EXPECT_EQ(chat("openai-responses").body(), R"({"store":false,"input":[{"role":"user","content":"hi"}]})");
  Harness stored = chat("openai-responses");
  stored.options.params = R"({"store":true,"text":{"verbosity":"low"}})";
  stored.options.labels = {"a"};
  EXPECT_THAT(stored.body(), StartsWith(R"({"store":true,"text":{"verbosity":"low","format":{"type":"json_schema",)"));
}

TEST(Responses, GiveOnlyAWholeFinalAnswer) {
  Harness harness = chat("openai-responses");
  harness.options.max_tokens = 50;
  const auto decoded = [&](const std::string& members, const std::string& output) {
    return harness.decode(formatted(R"({{"error":null,{},"output":[{}]}})", members, output), 1);
  };
  const std::string done = R"("status":"completed")";
  const std::string thought = R"({"type":"reasoning","content":[{"type":"reasoning_text","text":"hm"}]})";
  const std::string remark =
      R"({"type":"message","phase":"commentary","content":[{"type":"output_text","text":"So"}]})";
  const std::string answer = R"({"type":"message","content":[{"type":"output_text","text":"a"}]})";
  const auto incomplete = [](const char* reason) {
    return formatted(R"("status":"incomplete","incomplete_details":{{"reason":"{}"}})", reason);
  };
  EXPECT_EQ(decoded(done, thought + ',' + answer + ',' + remark), "'a'");
  EXPECT_THAT(decoded(done, thought + ',' + remark), asked_once_more("no text"));
  EXPECT_THAT(decoded(done, R"({"type":"message","content":[{"type":"refusal","refusal":"No."}]})"),
              failed("refused", "No."));
  EXPECT_THAT(decoded(done, answer + R"(,{"type":"function_call"})"), failed("'function_call'"));
  EXPECT_THAT(decoded(incomplete("max_output_tokens"), thought), failed("cut off"));
  EXPECT_THAT(decoded(incomplete("content_filter"), answer), failed("filter"));
  EXPECT_THAT(decoded(R"("status":"queued")", ""), failed("'queued'"));
  EXPECT_THAT(decoded(done + R"(,"usage":{"input_tokens":1,"output_tokens":50})", answer), failed("cut off"));
}

TEST(Chat, PutsTheCapAmongBedrocksOtherSettings) {
  Harness harness = chat("bedrock-converse");
  harness.options.system = "One.";
  harness.options.max_tokens = 9;
  harness.options.params = R"({"inferenceConfig": {"topP": 0.5}, "serviceTier": {"type": "flex"}})";
  EXPECT_EQ(harness.body(), R"({"inferenceConfig":{"topP":0.5,"maxTokens":9},"serviceTier":{"type":"flex"},)"
                            R"("messages":[{"role":"user","content":[{"text":"hi"}]}],"system":[{"text":"One."}]})");
}

TEST(Chat, TakesOnlyBedrocksWholeAnswers) {
  Harness bedrock = chat("bedrock-converse");
  const auto ending = [&](const char* reason) {
    return bedrock.decode(formatted(R"({{"output":{{"message":{{"content":[{{"reasoningContent":{{"reasoningText":)"
                                    R"({{"text":"hm"}}}}}},{{"text":"a"}},{{"text":"b"}}]}}}},"stopReason":"{}"}})",
                                    reason),
                          1);
  };
  EXPECT_EQ(ending("end_turn"), "'ab'");
  EXPECT_THAT(ending("max_tokens"), failed("cut off", "ab"));
  EXPECT_THAT(ending("guardrail_intervened"), failed("filter"));
  EXPECT_THAT(ending("malformed_model_output"), failed("'malformed_model_output'"));
}

TEST(Chat, WritesAStrictSchema) {
  EXPECT_THAT(extractor().body(), HasSubstr(R"("strict":true,"schema":{"type":"object","properties":{)"
                                            R"("stars":{"description":"1 to \"5\"","type":"integer"},)"
                                            R"("faults":{"type":["array","null"],"items":{"type":"string"}}},)"
                                            R"("required":["stars","faults"],"additionalProperties":false}}},)"));
  Harness labeller = chat("anthropic");
  labeller.options.labels = {"a", "b"};
  EXPECT_THAT(labeller.body(),
              HasSubstr(R"("output_config":{"format":{"type":"json_schema","schema":{"type":"object","properties":{)"
                        R"("answer":{"type":"string","enum":["a","b"]}},"required":["answer"],)"));
}

TEST(Chat, ReadsAnAnswerHoweverItIsWrapped) {
  for (const char* answer : {R"({"answer":[1,2]})", " [1,2]\n", "```json\n{\"answer\":[1,2]}\n```",
                             "Here it is:\n```\n[1, 2]\n```\nAnything else?"}) {
    EXPECT_EQ(chat("openai-chat", list_of(typed(Type::Int32))).decode(completion(answer), 1), "[1,2]") << answer;
  }
  EXPECT_EQ(extractor().decode(completion(R"({"faults":["```a```"],"stars":3})"), 1), "3 | ['```a```']");
  EXPECT_EQ(extractor().decode(completion(R"({"faults":null,"stars":3})"), 1), "3 | null");
  EXPECT_EQ(chat("openai-chat").decode(completion("```\n1\n``` "), 1), "'```\n1\n``` '");
}

TEST(Chat, GivesNoScoreForAnAnswerThatIsOffTheSchema) {
  for (const auto& [answer, why] :
       std::vector<std::pair<std::string, std::string>>{{R"({"stars":3})", "missing. The value is at 'faults'"},
                                                        {R"({"stars":null,"faults":[]})", "'stars'"},
                                                        {R"({"stars":"3","faults":[]})", "'stars'"},
                                                        {R"({"stars":3.5,"faults":[]})", "would change"},
                                                        {R"({"stars":300,"faults":[]})", "would change"},
                                                        {R"({"stars":3,"faults":["a",1]})", "'faults[1]'"},
                                                        {"[3]", "an object is expected"},
                                                        {"Three stars.", "not JSON"}}) {
    EXPECT_THAT(extractor().decode(completion(answer), 1), failed(why, answer));
  }
}

TEST(Chat, SpellsALabelAsTheUserDid) {
  Harness harness = chat("openai-chat");
  harness.options.labels = {"Good", "1"};
  for (const char* answer : {R"({"answer":"good"})", R"("GOOD")", "good\n"}) {
    EXPECT_EQ(harness.decode(completion(answer), 1), "'Good'") << answer;
  }
  EXPECT_EQ(harness.decode(completion("1"), 1), "'1'");
  EXPECT_THAT(harness.decode(completion("Not good"), 1), failed("none of the labels", "Not good"));
}

TEST(Chat, GivesNoScoreForAnAnswerThatIsNotWhole) {
  Harness openai = chat("openai-chat");
  EXPECT_THAT(openai.decode(completion("Once", "length"), 1), failed("maxTokens", "Once"));
  EXPECT_THAT(openai.decode(completion("", "content_filter"), 1), failed("filter"));
  EXPECT_THAT(openai.decode(completion("", "tool_calls"), 1), failed("'tool_calls'"));
  EXPECT_THAT(openai.decode(R"({"choices":[{"message":{"content":null},"finish_reason":"stop"}]})", 1),
              asked_once_more("no text"));
  Harness anthropic = chat("anthropic");
  const auto ending = [&](const char* reason) {
    return anthropic.decode(formatted(R"({{"content":[{{"type":"thinking","thinking":"hm"}},{{"type":"text",)"
                                      R"("text":"a"}},{{"type":"text","text":"b"}}],"stop_reason":"{}"}})",
                                      reason),
                            1);
  };
  EXPECT_EQ(ending("end_turn"), "'ab'");
  EXPECT_THAT(anthropic.decode(R"({"content":[],"stop_reason":"end_turn"})", 1), asked_once_more("no text"));
  EXPECT_THAT(ending("max_tokens"), failed("cut off", "ab"));
  EXPECT_THAT(ending("refusal"), failed("refused"));
  EXPECT_THAT(ending("something_new"), failed("'something_new'"));
}

TEST(Chat, DropsReasoningHoweverItIsMarked) {
  const std::string draft = "Say\n```json\n{\"answer\":1}\n```\nNo.\n";
  for (const auto& [open, close] : std::vector<std::pair<std::string, std::string>>{
           {"<think>", "</think>\n\n"},
           {"", "</think>"},
           {"\n<thinking>", "</thinking>"},
           {"<thought>", "</thought>"},
           {"<reasoning>a</reasoning><reasoning>", "</reasoning>"},
           {"<seed:think>", "</seed:think>"},
           {"[THINK]", "[/THINK]"},
           {"◁think▷", "◁/think▷"},
           {"<|channel>thought\n", "<channel|>"},
           {"analysis", "assistantfinal"},
           {"<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"}}) {
    const std::string reasoning = formatted("{}{}{}", open, draft, close);
    EXPECT_EQ(chat("openai-chat").decode(completion(reasoning + "Five."), 1), "'Five.'") << reasoning;
    for (const char* answer : {R"({"answer":5})", "```json\n{\"answer\":5}\n```"}) {
      EXPECT_EQ(chat("openai-chat", typed(Type::Int32)).decode(completion(reasoning + answer), 1), "5") << reasoning;
    }
  }
  Harness number = chat("openai-chat", typed(Type::Int32));
  EXPECT_EQ(number.decode(completion("Well. <think>" + draft + "</think>5"), 1), "5");
  EXPECT_THAT(number.decode(completion(draft + R"({"answer":5})"), 1), failed("not JSON"));
  EXPECT_THAT(number.decode(completion("<think>" + draft), 1), failed("cut off"));
  EXPECT_THAT(chat("openai-chat").decode(completion("<think>" + draft), 1), failed("cut off"));
  EXPECT_THAT(chat("openai-chat").decode(completion("<think>a</think>\n"), 1), asked_once_more("no text"));
  EXPECT_EQ(chat("anthropic")
                .decode(R"({"content":[{"text":"a","thought":true},{"text":"<think>b</think>c"}],)"
                        R"("stop_reason":"end_turn"})",
                        1),
            "'c'");
}

TEST(Chat, KeepsAMarkThatIsPartOfTheAnswer) {
  for (const std::string answer : {"It ends at `</think>`.", "Write <think>a</think> first."}) {
    EXPECT_EQ(chat("openai-chat").decode(completion(answer), 1), "'" + answer + "'");
  }
  EXPECT_EQ(extractor().decode(completion(R"(<think>a</think>{"stars":3,"faults":["</think>","<think>"]})"), 1),
            "3 | ['</think>','<think>']");
  Harness asking = chat("openai-chat");
  asking.options.system = "Give your reasons in <reasoning> tags.";
  EXPECT_EQ(asking.decode(completion("<reasoning>a</reasoning>b"), 1), "'<reasoning>a</reasoning>b'");
  Harness forbidding = chat("openai-chat");
  forbidding.options.system = "Write no <think> tags.";
  EXPECT_EQ(forbidding.decode(completion("<think>a</think>b"), 1), "'b'");
  Harness quoting("openai-chat");
  quoting.scalars("x", Type::Text, {"Translate: eins</think>zwei"}).output(Type::Text);
  EXPECT_EQ(quoting.decode(completion("one</think>two"), 1), "'one</think>two'");
}

TEST(Chat, AsksOnceMoreForAnAnswerThatWasBrokenOffOrIsEmpty) {
  Harness openai = chat("openai-chat");
  EXPECT_THAT(openai.decode(R"({"choices":[{"message":{"content":"On"},"finish_reason":"abort"}]})", 1),
              asked_once_more("broke"));
  const std::string no_reason = R"({"choices":[{"message":{"content":"Once"},"finish_reason":null}])";
  EXPECT_THAT(openai.decode(no_reason + R"(,"usage":{"prompt_tokens":0,"completion_tokens":0}})", 1),
              asked_once_more("broke the answer off"));
  EXPECT_EQ(openai.decode(no_reason + R"(,"usage":{"prompt_tokens":9,"completion_tokens":1}})", 1), "'Once'");
  EXPECT_EQ(openai.decode(no_reason + "}", 1), "'Once'");
  EXPECT_THAT(openai.decode(completion(""), 1), asked_once_more("no text"));
  EXPECT_THAT(extractor().decode(completion(" \n"), 1), asked_once_more("no text"));
  EXPECT_THAT(chat("anthropic").decode(R"({"content":[{"text":"Once"}],"stop_reason":null})", 1),
              asked_once_more("broke"));
  EXPECT_THAT(chat("bedrock-converse").decode(R"({"output":{"message":{"content":[{"text":"Once"}]}}})", 1),
              asked_once_more("broke"));
}

TEST(Chat, UsesTheNewerCapOnlyWhereTheOlderIsRefused) {
  Harness harness = chat("openai-chat");
  harness.options.max_tokens = 7;
  const Request first = harness.encode();
  EXPECT_THAT(first.text, StartsWith(R"({"max_tokens":7,"messages")"));
  EXPECT_FALSE(harness.codec().adapt(first, 1, refusal("'max_tokens' or 'max_completion_tokens' is too large")));
  const Reply unsupported = refusal("'max_tokens' is not supported. Use 'max_completion_tokens' instead.");
  EXPECT_TRUE(harness.codec().adapt(first, 1, unsupported));
  EXPECT_TRUE(harness.codec().adapt(first, 1, unsupported)) << "for a request that was already in flight";
  EXPECT_THAT(harness.body(), StartsWith(R"({"max_completion_tokens":7,"messages")"));
  EXPECT_FALSE(harness.codec().adapt(harness.encode(), 1, unsupported));
}

TEST(Chat, SendsBothCapsFromTheFirstAnswerThatIsTooLong) {
  Harness harness = chat("openai-chat");
  harness.options.max_tokens = 2;
  harness.decode(completion("a b"), 1);
  EXPECT_THAT(harness.body(), StartsWith(R"({"max_tokens":2,"messages")"));
  harness.decode(completion("a b c d"), 1);
  EXPECT_THAT(harness.body(), StartsWith(R"({"max_tokens":2,"max_completion_tokens":2,)"));
}

TEST(Chat, TriesEachPlainerWayToGiveTheSchema) {
  Harness harness = extractor();
  const Reply unavailable = refusal("This response_format type is unavailable now");
  const Request first = harness.encode();
  const auto next = [&] { return harness.codec().adapt(harness.encode(), 1, unavailable) ? harness.body() : "none"; };
  EXPECT_FALSE(harness.codec().adapt(first, 1, refusal("The prompt is too long")));
  EXPECT_THAT(next(), HasSubstr(R"("faults":{"anyOf":[{"type":"array","items":{"type":"string"}},{"type":"null"}]})"));
  EXPECT_TRUE(harness.codec().adapt(first, 1, unavailable)) << "for a request that was already in flight";
  EXPECT_THAT(next(), AllOf(StartsWith(R"({"response_format":{"type":"json_object"},"messages":[{"role":"system")"),
                            HasSubstr(R"(JSON schema: {\"type\":\"object\",\"properties\":{\"stars\")")));
  EXPECT_THAT(next(), StartsWith(R"({"messages":[{"role":"system")"));
  EXPECT_EQ(next(), "none");
  EXPECT_THAT(harness.decode(completion(R"({"stars":"3","faults":[]})"), 1), failed("off the schema"));

  Harness labeller = chat("anthropic");
  labeller.options.labels = {"a", "b"};
  EXPECT_TRUE(labeller.codec().adapt(labeller.encode(), 1, refusal("output_config: Extra inputs are not permitted")));
  EXPECT_THAT(labeller.body(), AllOf(Not(HasSubstr("output_config")), HasSubstr(R"("system":"Answer with one json)")));
}

TEST(Chat, KeepsASchemaThatHasHadAnAnswer) {
  Harness harness = extractor();
  harness.decode(completion(R"({"stars":3,"faults":[]})"), 1);
  EXPECT_FALSE(harness.codec().adapt(harness.encode(), 1, refusal("Flagged: 'what is a response_format?'")));
}

TEST(Chat, MergesParamsWithWhatTheRequestHas) {
  const auto with = [](const char* protocol, const char* params) {
    Harness harness = chat(protocol);
    harness.options.labels = {"a"};
    harness.options.params = params;
    return harness;
  };
  EXPECT_THAT(with("anthropic", R"({"output_config": {"effort": "low"}})").body(),
              StartsWith(R"({"output_config":{"effort":"low","format":{"type":"json_schema",)"));
  EXPECT_THAT(with("bedrock-converse", R"({"outputConfig": {"effort": "low"}})").body(),
              StartsWith(R"({"outputConfig":{"effort":"low","textFormat":{)"));
  EXPECT_THAT([&] { with("anthropic", R"({"output_config": {"format": {"type": "text"}}})").body(); },
              ::testing::ThrowsMessage<StreamError>(HasSubstr("params holds 'output_config.format.type'")));
}

TEST(Chat, NamesTheVersionThatHasTheUsersParameters) {
  EXPECT_EQ(chat("anthropic").encode().headers.find("anthropic-version"), "2026-10-21");
  Harness sampling = chat("anthropic");
  sampling.options.params = R"({"temperature":0})";
  EXPECT_EQ(sampling.encode().headers.find("anthropic-version"), "2023-06-01");
}

}  // namespace
}  // namespace sluice::testing
