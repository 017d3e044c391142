// Bedrock's /model/ID/converse.

#include "chat_codec.hpp"
#include "format.hpp"
#include "json_request.hpp"

namespace sluice {
namespace {

class BedrockConverseCodec final : public ChatCodec {
 public:
  explicit BedrockConverseCodec(const CodecContext& context)
      : ChatCodec(context, {.has_system_apart = true,
                            .takes_bare_text = false,
                            .takes_audio = true,
                            .cache = {.at_first = PromptMarks::Places::kAnywhere}}) {}

 private:
  [[nodiscard]] StatusRules own_rules() const override {
    using enum AttemptOutcome;
    StatusRules own{{400, kBadRow, "Input is too long"}, {400, kBadRow, "Too many input tokens"}};
    add_schema_rules(own);
    return own;
  }

  [[nodiscard]] std::string constant_members(const SchemaForm& form, unsigned /*cap_form*/) const override {
    std::string own;
    if (options().max_tokens != 0) {
      own += formatted(R"("inferenceConfig":{{"maxTokens":{}}},)", options().max_tokens);
    }
    if (!options().service_tier.empty()) {
      own += R"("serviceTier":{"type":)" + json_quoted(options().service_tier) + "},";
    }
    if (!form.schema.empty()) {
      own += R"("outputConfig":{"textFormat":{"type":"json_schema","structure":{"jsonSchema":)"
             R"({"name":"answer","schema":)" +
             json_quoted(form.schema) + "}}}},";
    }
    return params_members(options(), {"messages", "system"}, own);
  }

  Headers write_messages(std::span<const ChatMessage> messages, const PromptMarks::Choice& /*cache*/,
                         TextWriter& out) const override {
    write_list_and_system(messages, out);
    return {kJsonContentType};
  }

  void write_text(std::string_view text, bool is_marked, TextWriter& out) const override {
    out.put(R"({"text":)");
    out.json_text(text);
    out.put(is_marked ? R"(},{"cachePoint":{"type":"default"}})" : "}");
  }

  void write_attachment(const Attachment& attachment, std::size_t number, TextWriter& out) const override {
    using enum Attachment::Kind;
    // A message's documents must differ in their names.
    out.put(attachment.kind == kDocument ? formatted(R"({{"document":{{"name":"document {}",)", number)
            : attachment.kind == kAudio  ? R"({"audio":{)"
                                         : R"({"image":{)");
    out.put(formatted(R"("format":"{}","source":{{"bytes":")", attachment.format));
    out.base64(attachment.bytes);
    out.put(R"("}}})");
  }

  [[nodiscard]] Answer find_answer(const json::Value& reply) const override {
    const json::Value& content = reply["output"]["message"]["content"];
    const std::string_view reason = reply["stopReason"].text();
    return {content.is_array() ? &content : nullptr, ending_of(reason), reason};
  }

  static Ending ending_of(std::string_view reason) {
    if (reason == "end_turn" || reason == "stop_sequence") {
      return Ending::kWhole;
    }
    if (reason.empty()) {
      return Ending::kAborted;
    }
    if (reason == "max_tokens" || reason == "model_context_window_exceeded") {
      return Ending::kCutOff;
    }
    return reason == "content_filtered" || reason == "guardrail_intervened" ? Ending::kFiltered : Ending::kOther;
  }
};

}  // namespace

std::unique_ptr<Codec> make_bedrock_converse_codec(const CodecContext& context) {
  return std::make_unique<BedrockConverseCodec>(context);
}

}  // namespace sluice
