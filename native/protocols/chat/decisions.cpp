// Decision models, which write no text and give each label a probability: /systemone, and /decisions in the shapes of
// OpenAI and Gemini. `system` is the one question, and the row's message is what it is asked about.

#include <cstdint>

#include "encodings.hpp"
#include "format.hpp"
#include "json_reply.hpp"
#include "json_request.hpp"
#include "language_models.hpp"
#include "number_text.hpp"
#include "prompt.hpp"
#include "reply_checks.hpp"
#include "token_counts.hpp"

namespace sluice {
namespace {

enum class DecisionShape : std::uint8_t { kSystemOne, kGemini, kOpenAi };

// The two shapes at /decisions differ in this member, so a server that has the other one names it.
constexpr std::string_view kQuestions = "questions";
// The services want a question, also where the prompt holds it.
constexpr std::string_view kWhichLabel = "Which label is the right answer for the input?";
constexpr std::string_view kWhetherTrue = "Is true the right answer for the input?";
// What a server may write around the question, and around each label.
constexpr std::size_t kMostQuestionTokens = 256;
constexpr std::size_t kMostLabelTokens = 16;

// System One counts output too, which is free.
Usage decision_usage_in(const json::Value& reply) {
  const json::Value& counts = reply["usage"];
  if (const auto gemini_input = parse_as<std::uint32_t>(counts["total_input_tokens"].text())) {
    return {.input_tokens = gemini_input,
            .cached_input_tokens = parse_as<std::uint32_t>(counts["total_cached_tokens"].text()).value_or(0)};
  }
  const Usage all = usage_in(counts);
  return {.input_tokens = all.input_tokens,
          .cached_input_tokens = all.cached_input_tokens,
          .cache_write_tokens = all.cache_write_tokens};
}

std::optional<double> as_probability(const json::Value& value) {
  const std::optional<double> number = parse_as<double>(value.text());
  return number && *number >= 0 && *number <= 1 ? number : std::nullopt;
}

// Not the member "confidence", which only Gemini defines as this probability.
std::optional<double> probability_of_choice(const json::Value& answer) {
  const std::string_view choice = answer["choice"].text();
  const json::Value& all = answer["probabilities"];
  if (!all.is_array()) {
    return as_probability(all[choice]);
  }
  for (const json::Value& each : all) {
    if (each["value"].text() == choice) {
      return as_probability(each["probability"]);
    }
  }
  return std::nullopt;
}

class DecisionsCodec final : public Codec {
 public:
  explicit DecisionsCodec(const CodecContext& context)
      : context_(context),
        format_(context),
        prompt_(context, format_, false),
        members_(params_members(context.options, {"input", "state", kQuestions, "model"}) +
                 model_member(context.options)),
        cut_check_(context.options),
        is_system_one_(context.paths_match("", "/systemone") || context.paths_match("", "/systemone/")) {
    if (format_.choices().empty()) {
      throw StreamError(FailureKind::kConfiguration,
                        "a decision model gives one label. Set labels with outputType=string, or outputType=boolean.");
    }
    if (prompt_.has_conversation() || prompt_.has_attachments()) {
      throw StreamError(FailureKind::kConfiguration, "decisions takes only text. Change the features.");
    }
  }

  [[nodiscard]] std::size_t max_rows() const override { return 1; }
  [[nodiscard]] bool needs_content(std::size_t column) const override { return prompt_.is_message(column); }
  void screen(const Table& table, RowFaults& faults) override { prompt_.screen(table, faults); }

  [[nodiscard]] StatusRules status_rules() const override {
    StatusRules rules = with_named_causes({{413, AttemptOutcome::kBadRow}});
    // So that adapt() sees the first such refusal.
    if (!is_system_one_) {
      rules.push_back({400, AttemptOutcome::kBadRow, std::string(kQuestions)});
      rules.push_back({422, AttemptOutcome::kBadRow, std::string(kQuestions)});
    }
    return rules;
  }

  void encode(const Table& table, Range rows, Request& request) override {
    std::string_view question = labels().empty() ? kWhetherTrue : kWhichLabel;
    std::string_view input;
    const std::vector<ChatMessage> messages = prompt_.messages(table, rows.begin);
    for (const ChatMessage& message : messages) {
      if (message.role != "system") {
        input = message.text;
      } else if (!trimmed(message.text).empty()) {
        question = message.text;
      }
    }
    const DecisionShape now = shape();
    out_.put(opening(now));
    write_question(now, question);
    out_.put(now == DecisionShape::kOpenAi ? "}]," : "}},");
    out_.put(members_);
    out_.put(now == DecisionShape::kSystemOne ? R"("state":)" : R"("input":)");
    out_.json_text(input);
    out_.put('}');
    request.cost = {tokens_in(out_.size())};
    request.most_cost = {static_cast<double>(out_.size() + kMostQuestionTokens + (labels().size() * kMostLabelTokens))};
    post_json(out_, request);
  }

  Usage decode(const Reply& reply, const Table& table, Range sent, RowSink& sink) override {
    require_answer(reply);
    const JsonReply parsed(reply);
    const json::Value& answers = parsed.root()["answers"];
    Usage usage = decision_usage_in(parsed.root());
    if (const json::Value& feedback = parsed.root()["prompt_feedback"]; !feedback["block_reason"].is_null()) {
      sink.fail({FailureKind::kReply, "a content filter withheld the answer.", words_of(feedback)});
      return usage;
    }
    const json::Value& answer = answers.is_array() && answers.size() == 1 ? *answers.begin() : answers["answer"];
    if (!answer.is_object()) {
      throw StreamError(FailureKind::kReply, "the reply holds no answer. Check the URL and protocol.", reply.body);
    }
    learned().needs_other_form = answers.is_array() == begins_as_gemini();
    learned().has_answered = true;
    std::optional<double> probability;
    // An answer that is no score has been paid for all the same.
    try {
      if (cut_check_.finds_cut(usage, fewest_tokens_in(prompt_.messages(table, sent.begin).back().text))) {
        throw StreamError(FailureKind::kReply,
                          formatted("the server read only {} tokens, so it has cut the prompt. Shorten it.",
                                    usage.input_tokens.value_or(0)));
      }
      probability = take_decision(answer, sink);
    } catch (const StreamError& error) {
      sink.fail({FailureKind::kReply, error.what(), words_of(answer)});
      return usage;
    }
    if (context_.options.confidence && !probability) {
      throw StreamError(FailureKind::kConfiguration,
                        "it gives no probability for its label. Take another server, or leave confidence and "
                        "minConfidence out.",
                        words_of(answer));
    }
    usage.confidence = context_.options.confidence ? probability : std::nullopt;
    return usage;
  }

  [[nodiscard]] Usage usage_of_unread(const Reply& reply) const override {
    return decision_usage_in(json::Document(reply.body).root());
  }

  // Tries the other shape, and then goes back to the first, whose refusal is the more likely to say what is wrong.
  bool adapt(const Request& sent, std::size_t /*rows*/, const Reply& rejection) override {
    if (!has_part(rejection.body, kQuestions) || is_system_one_) {
      return false;
    }
    unsigned tried = learned().schema_form;
    if (!sent.text.starts_with(opening(shape()))) {
      return true;
    }
    if (learned().has_answered || tried == 2) {
      return false;
    }
    // Another task may have gone on already.
    learned().schema_form.compare_exchange_strong(tried, tried + 1);
    return true;
  }

  [[nodiscard]] std::string describe() const override {
    const char* maker = is_system_one_ ? "System One" : shape() == DecisionShape::kGemini ? "Gemini" : "OpenAI";
    return formatted("protocol: decisions, in the shape of {}{}\noutput: {}", maker, prompt_.describe(),
                     labels().empty() ? "true or false" : formatted("one of {} labels", labels().size()));
  }

 private:
  [[nodiscard]] const std::vector<std::string>& labels() const { return context_.options.labels; }
  [[nodiscard]] Adaptations& learned() const { return *context_.learned; }
  // The driver knows the host.
  [[nodiscard]] bool begins_as_gemini() const { return context_.options.row_format == wire::RowFormat::Record; }

  [[nodiscard]] DecisionShape shape() const {
    if (is_system_one_) {
      return DecisionShape::kSystemOne;
    }
    const bool is_other = learned().has_answered ? learned().needs_other_form.load() : learned().schema_form == 1;
    return begins_as_gemini() != is_other ? DecisionShape::kGemini : DecisionShape::kOpenAi;
  }

  static std::string_view opening(DecisionShape shape) {
    return shape == DecisionShape::kOpenAi ? R"({"questions":[{"name":"answer",)" : R"({"questions":{"answer":{)";
  }

  void write_question(DecisionShape shape, std::string_view question) {
    const bool is_listed = shape == DecisionShape::kOpenAi;
    out_.put(R"("instructions":)");
    out_.json_text(question);
    if (labels().empty()) {
      return out_.put(is_listed ? R"(,"type":"predicate")" : R"(,"type":"noul")");
    }
    out_.put(is_listed ? R"(,"type":"choice","choices":[)" : R"(,"type":"choice","criteria":{)");
    for (const std::string& label : labels()) {
      out_.put(is_listed ? R"({"value":)" : "");
      out_.json_text(label);
      // Gemini wants a text for a label's description.
      out_.put(is_listed ? "}," : shape == DecisionShape::kGemini ? R"(:"",)" : ":null,");
    }
    out_.close(is_listed ? ']' : '}');
  }

  // Appends the label and gives its probability, or throws.
  std::optional<double> take_decision(const json::Value& answer, RowSink& sink) const {
    if (answer["type"].text() == "refusal") {
      throw StreamError(FailureKind::kReply, "the model refused to answer.");
    }
    if (!labels().empty()) {
      format_.read(json_quoted(answer["choice"].text()), sink.columns());
      return probability_of_choice(answer);
    }
    const std::optional<double> yes = as_probability(answer["noul"].is_null() ? answer["probability"] : answer["noul"]);
    if (!yes) {
      throw StreamError(FailureKind::kReply, "the answer has no probability between 0 and 1.");
    }
    format_.read(*yes > 0.5 ? "true" : "false", sink.columns());
    return std::max(*yes, 1 - *yes);
  }

  CodecContext context_;
  AnswerFormat format_;
  Prompt prompt_;
  std::string members_;
  CutInputCheck cut_check_;
  bool is_system_one_;
  TextWriter out_;
};

}  // namespace

std::unique_ptr<Codec> make_decisions_codec(const CodecContext& context) {
  return std::make_unique<DecisionsCodec>(context);
}

}  // namespace sluice
