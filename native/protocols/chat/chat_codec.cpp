#include "chat_codec.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <limits>
#include <utility>

#include "encodings.hpp"
#include "format.hpp"
#include "json_reply.hpp"
#include "json_request.hpp"
#include "language_models.hpp"
#include "number_text.hpp"
#include "reply_checks.hpp"
#include "scores.hpp"

namespace sluice {
namespace {

// First guesses, which the replies' usage corrects.
constexpr std::size_t kMessageBytes = 20;
constexpr double kAnswerTokens = 256;

// A chat template may add a system prompt of its own.
constexpr double kMostTemplateTokens = 256;

// What a refusal calls the member that holds the schema, with or without a capital at the start.
constexpr auto kSchemaWords =
    std::to_array<std::string_view>({"response_format", "json_schema", "response_schema", "text.format",
                                     "output_config", "outputConfig", "tructured output", "tructured Output"});

// The same for log probabilities.
constexpr std::string_view kLogprobsWord = "ogprobs";

StreamError without_logprobs(std::string_view cause, std::string server_text = {}) {
  return {FailureKind::kConfiguration,
          formatted("{} Take a model that gives them, or leave confidence and minConfidence out.", cause),
          std::move(server_text)};
}

// Without the parts that hold the model's reasoning.
std::string content_text(const json::Value& content) {
  std::string text(content.kind() == json::Kind::kText ? content.text() : "");
  for (const json::Value& part : content) {
    if ((part["type"].is_null() || part["type"].text() == "text" || part["type"].text() == "output_text") &&
        part["thought"].text() != "true") {
      text += part["text"].text();
    }
    text += part["refusal"].text();
  }
  return text;
}

// From what is sent, since the cap and the number of answers may come from `params`.
double most_output_of(const json::Value& body) {
  const auto number = [](const json::Value& value) { return parse_as<double>(value.text()).value_or(0); };
  const double cap = std::max({number(body["max_tokens"]), number(body["max_completion_tokens"]),
                               number(body["max_output_tokens"]), number(body["inferenceConfig"]["maxTokens"])});
  return cap > 0 ? cap * std::max({1.0, number(body["n"]), number(body["best_of"])})
                 : std::numeric_limits<double>::infinity();
}

// Some chat templates take only one system message, and only at the start.
void add_instruction(const std::string& instruction, std::vector<ChatMessage>& messages) {
  if (!messages.empty() && messages.front().role == "system") {
    messages.front().text += "\n\n" + instruction;
  } else {
    messages.insert(messages.begin(), {"system", instruction});
  }
}

void join_instructions(std::vector<ChatMessage>& messages) {
  const auto turns = std::ranges::stable_partition(
      messages, [](const ChatMessage& message) { return message.role == "system" || message.role == "developer"; });
  ChatMessage all{.role = "system", .lead = turns.begin() == messages.begin() ? 0 : messages.front().lead};
  for (const ChatMessage& message : std::span(messages.begin(), turns.begin())) {
    all.text.append(all.text.empty() ? "" : "\n\n").append(message.text);
  }
  messages.erase(messages.begin(), turns.begin());
  if (!all.text.empty()) {
    messages.insert(messages.begin(), std::move(all));
  }
}

// Chat templates drop the reasoning in earlier answers, so those do not count.
double fewest_prompt_tokens(const std::vector<ChatMessage>& messages) {
  double tokens = 0;
  for (const ChatMessage& message : messages) {
    tokens += message.role == "assistant" ? 0 : fewest_tokens_in(message.text);
  }
  return tokens;
}

}  // namespace

ChatCodec::ChatCodec(const CodecContext& context, Dialect dialect)
    : context_(context),
      dialect_(dialect),
      format_(context),
      prompt_(context, format_, dialect.takes_audio),
      marks_(context_, prompt_, dialect.cache),
      forms_(schema_forms(format_, dialect.has_json_mode)),
      cut_check_(context.options) {
  if (context.options.confidence) {
    if (!dialect.has_logprobs) {
      throw without_logprobs("this protocol has no log probabilities, which a confidence needs.");
    }
    confidence_.emplace(format_);
  }
}

const ChatCodec::Head& ChatCodec::head() {
  const unsigned schema_form = learned().schema_form;
  const unsigned cap_form = learned().cap_form;
  if (head_.text.empty() || head_.schema_form != schema_form || head_.cap_form != cap_form) {
    const std::string members = constant_members(forms_.at(schema_form), cap_form);
    const std::string object = object_of(members);
    head_ = {schema_form, cap_form, formatted(R"({{{}"{}":[)", members, dialect_.messages_key),
             most_output_of(json::Document(object).root())};
  }
  return head_;
}

std::vector<ChatMessage> ChatCodec::messages_of(const Table& table, std::size_t row) const {
  std::vector<ChatMessage> messages = prompt_.messages(table, row);
  if (const std::string& instruction = forms_[head_.schema_form].instruction; !instruction.empty()) {
    add_instruction(instruction, messages);
  }
  if (dialect_.has_system_apart) {
    join_instructions(messages);
  }
  return messages;
}

void ChatCodec::encode(const Table& table, Range rows, Request& request) {
  const Head& start = head();
  std::vector<ChatMessage> messages = messages_of(table, rows.begin);
  const PromptMarks::Choice cache = marks_.mark(messages, start.text, [&] {
    return rows.end < table.rows ? messages_of(table, rows.end) : std::vector<ChatMessage>();
  });
  Tokens cost{.output = std::min(start.most_output, kAnswerTokens)};
  // A token is at least a byte. The head counts, for the schema and for any tools in `params`.
  Tokens most_cost{kMostTemplateTokens + static_cast<double>(start.text.size()), start.most_output};
  for (const ChatMessage& message : messages) {
    const std::size_t bytes = kMessageBytes + message.text.size();
    cost.input += tokens_in(bytes);
    most_cost.input += static_cast<double>(bytes + message.role.size());
    for (const Attachment& attachment : message.attachments) {
      cost.input += attachment.likely_tokens();
      most_cost.input += attachment.most_tokens();
    }
  }
  out_.put(start.text);
  request.headers = write_messages(messages, cache, out_);
  out_.put('}');
  request.method = "POST";
  out_.take(request.text);
  request.cost = cost;
  request.most_cost = most_cost;
  request.prompt_cache = cache.use;
}

StatusRules ChatCodec::status_rules() const {
  StatusRules rules{{413, AttemptOutcome::kBadRow}};
  marks_.add_rules(rules);
  // So that adapt() sees the first such refusal.
  if (confidence_ && !options().in_batch) {
    for (const unsigned status : {400U, 403U, 422U}) {
      rules.push_back({status, AttemptOutcome::kBadRow, std::string(kLogprobsWord)});
    }
  }
  std::ranges::move(own_rules(), std::back_inserter(rules));
  return with_named_causes(std::move(rules));
}

void ChatCodec::add_schema_rules(StatusRules& rules) const {
  for (const std::string_view word : format_.is_typed() ? kSchemaWords : std::span<const std::string_view>()) {
    rules.push_back({400, AttemptOutcome::kBadRow, std::string(word)});
    rules.push_back({422, AttemptOutcome::kBadRow, std::string(word)});
  }
}

bool ChatCodec::adapt(const Request& sent, std::size_t /*rows*/, const Reply& rejection) {
  end_if_logprobs_refused(sent, rejection);
  return marks_.is_refusal_of_marks(sent.prompt_cache, rejection) || adapt_cap(sent, rejection) ||
         adapt_schema(sent, rejection) || marks_.tries_without_marks(sent.prompt_cache);
}

void ChatCodec::end_if_logprobs_refused(const Request& sent, const Reply& rejection) {
  // A batch's other lines must still be read.
  if (!confidence_ || options().in_batch || !has_part(rejection.body, kLogprobsWord)) {
    return;
  }
  // A server may quote the row, or all of the request, whatever it objects to.
  const std::size_t messages_at = sent.text.find(formatted(R"("{}":[)", dialect_.messages_key));
  const bool is_in_row = sent.text.find(kLogprobsWord, messages_at) != std::string::npos;
  if (!is_in_row && !has_part(letters_of(rejection.body), "roleuser")) {
    throw without_logprobs(
        "the server refuses to give log probabilities, which a confidence needs. If it only allows fewer, set "
        "top_logprobs in params.",
        rejection.body);
  }
}

bool ChatCodec::adapt_schema(const Request& sent, const Reply& rejection) {
  if (std::ranges::none_of(kSchemaWords, [&](std::string_view word) { return has_part(rejection.body, word); })) {
    return false;
  }
  if (!is_current(sent)) {
    return true;
  }
  unsigned refused = head_.schema_form;
  if (learned().has_answered || refused + 1 == forms_.size()) {
    return false;
  }
  // Another task may have gone on already.
  learned().schema_form.compare_exchange_strong(refused, refused + 1);
  return true;
}

void ChatCodec::write_list(std::span<const ChatMessage> messages, TextWriter& out) const {
  for (const ChatMessage& message : messages) {
    out.put(R"({"role":)");
    out.json_text(message.role);
    out.put(R"(,"content":)");
    write_content(message, out);
    out.put("},");
  }
  out.close(']');
}

void ChatCodec::write_list_and_system(std::span<const ChatMessage> messages, TextWriter& out) const {
  const bool has_system = !messages.empty() && messages.front().role == "system";
  write_list(messages.subspan(has_system ? 1 : 0), out);
  if (has_system) {
    out.put(R"(,"system":)");
    write_content(messages.front(), out);
  }
}

void ChatCodec::write_content(const ChatMessage& message, TextWriter& out) const {
  const std::string_view text = message.text;
  if (message.attachments.empty() && message.marks.empty() && dialect_.takes_bare_text) {
    return out.json_text(text);
  }
  out.put('[');
  for (std::size_t i = 0; i < message.attachments.size(); ++i) {
    write_attachment(message.attachments[i], i + 1, out);
    out.put(',');
  }
  std::size_t written = 0;
  for (const std::size_t mark : message.marks) {
    write_text(text.substr(written, mark - written), true, out);
    out.put(',');
    written = mark;
  }
  if (written < text.size()) {
    write_text(text.substr(written), false, out);
  }
  out.close(']');
}

Usage ChatCodec::decode(const Reply& reply, const Table& table, Range sent, RowSink& sink) {
  require_answer(reply);
  const JsonReply parsed(reply);
  const Answer answer = find_answer(parsed.root());
  if (answer.content == nullptr) {
    throw StreamError(FailureKind::kReply, "the reply holds no answer. Check the URL and protocol.", reply.body);
  }
  learned().has_answered = true;
  const json::Value& counts = parsed.root()["usage"];
  Usage usage = chat_usage_in(parsed.root());
  usage.finish_reason = answer.reason;
  const std::string text = content_text(*answer.content);
  if (std::max<double>(usage.output_tokens.value_or(0), fewest_tokens_in(text)) > head().most_output) {
    on_cap_ignored();
  }
  // As when Ollama gives up half way.
  const bool is_aborted = answer.reason.empty() && counts.is_object() && usage.output_tokens.value_or(0) == 0;
  const std::vector<ChatMessage> asked = prompt_.messages(table, sent.begin);
  marks_.on_usage(usage, bills_cache_writes(counts), asked);
  const bool has_written =
      !trimmed(text).empty() && (answer.ending == Ending::kWhole || answer.ending == Ending::kCutOff);
  if (confidence_ && has_written && !is_aborted &&
      (answer.tokens == nullptr || !Confidence::has_alternatives(*answer.tokens))) {
    throw without_logprobs("the reply has no log probabilities, which a confidence needs.", text);
  }
  std::optional<std::string_view> taken;
  // An answer that is no score has been paid for all the same.
  try {
    if (cut_check_.finds_cut(usage, fewest_prompt_tokens(asked))) {
      throw StreamError(FailureKind::kReply,
                        formatted("the server read only {} tokens, so it has cut the prompt. Shorten it, or raise the "
                                  "server's context length, which for Ollama is OLLAMA_CONTEXT_LENGTH.",
                                  usage.input_tokens.value_or(0)));
    }
    taken = take_answer(is_aborted ? Ending::kAborted : answer.ending, answer.reason, text, asked, sink);
    if (confidence_ && taken) {
      usage.confidence = confidence_->of(*taken, *answer.tokens);
    }
  } catch (const StreamError& error) {
    const StreamError failure(FailureKind::kReply, error.what(), text);
    taken ? sink.fail_at(0, failure) : sink.fail(failure);
  }
  return usage;
}

Usage ChatCodec::usage_of_unread(const Reply& reply) const { return chat_usage_in(json::Document(reply.body).root()); }

std::optional<std::string_view> ChatCodec::take_answer(Ending ending, std::string_view reason, std::string_view text,
                                                       const std::vector<ChatMessage>& asked, RowSink& sink) const {
  const OwnMarks own{
      .is_asked_for =
          [&](std::string_view mark) { return has_part(options().system, mark) || has_part(options().prompt, mark); },
      .may_be_quoted =
          [&](std::string_view mark) {
            return std::ranges::any_of(asked, [&](const ChatMessage& each) { return has_part(each.text, mark); });
          }};
  const std::optional<std::string_view> answer = format_.without_reasoning(text, own);
  switch (ending == Ending::kWhole && !answer ? Ending::kCutOff : ending) {
    case Ending::kAborted:
      sink.retry_once({FailureKind::kReply, "the server broke the answer off. Look at its log.", std::string(text)});
      return std::nullopt;
    case Ending::kCutOff:
      throw StreamError(FailureKind::kReply, "the answer was cut off. Raise maxTokens, or shorten the prompt.");
    case Ending::kRefused:
      throw StreamError(FailureKind::kReply, "the model refused to answer.");
    case Ending::kFiltered:
      throw StreamError(FailureKind::kReply, "a content filter withheld the answer.");
    case Ending::kOther:
      throw StreamError(FailureKind::kReply,
                        formatted("the answer ended for the reason {}, and so is not whole.", listed({&reason, 1})));
    case Ending::kWhole:
      break;
  }
  if (trimmed(answer.value_or("")).empty()) {
    sink.retry_once({FailureKind::kReply,
                     "the answer has no text. If nothing is a right answer, have the prompt ask for a word such as "
                     "'none'.",
                     std::string(text)});
    return std::nullopt;
  }
  format_.read(answer.value_or(""), sink.columns());
  return answer;
}

std::string ChatCodec::describe() const {
  const SchemaForm& form = forms_.at(learned().schema_form);
  const std::string output = form.instruction.empty() ? form.schema : "the schema in the prompt. " + form.instruction;
  return formatted("protocol: {}{}\noutput: {}{}", options().name, prompt_.describe(),
                   format_.is_typed() ? output : "free text", marks_.describe());
}

}  // namespace sluice
