// Bedrock's /model/ID/converse.

#include "chat_codec.hpp"
#include "format.hpp"
#include "json_request.hpp"
#include "language_models.hpp"

namespace sluice {
namespace {

class BedrockConverseCodec final : public ChatCodec {
 public:
  explicit BedrockConverseCodec(const CodecContext& context) : ChatCodec(context, false) {}

  [[nodiscard]] StatusRules status_rules() const override {
    using enum AttemptOutcome;
    StatusRules own{{413, kBadRow}, {400, kBadRow, "Input is too long"}, {400, kBadRow, "Too many input tokens"}};
    add_schema_rules(own);
    return with_named_causes(std::move(own));
  }

 private:
  [[nodiscard]] bool has_typed_parts() const override { return false; }

  [[nodiscard]] std::string constant_members(const SchemaForm& form, unsigned /*cap_form*/) const override {
    std::string own;
    if (options().max_tokens != 0) {
      own += formatted(R"("inferenceConfig":{{"maxTokens":{}}},)", options().max_tokens);
    }
    if (!form.schema.empty()) {
      own += R"("outputConfig":{"textFormat":{"type":"json_schema","structure":{"jsonSchema":)"
             R"({"name":"answer","schema":)" +
             json_quoted(form.schema) + "}}}},";
    }
    return params_members(options(), {"messages", "system"}, own);
  }

  Headers write_messages(const std::vector<ChatMessage>& messages, TextWriter& out) const override {
    if (const std::string system = write_turns(messages, out); !system.empty()) {
      out.put(R"(,"system":[{"text":)" + json_quoted(system) + "}]");
    }
    return {kJsonContentType};
  }

  void write_image(const ChatImage& image, TextWriter& out) const override {
    const std::string_view format = image.media_type.substr(image.media_type.find('/') + 1);
    out.put(formatted(R"({{"image":{{"format":"{}","source":{{"bytes":")", format));
    out.base64(image.bytes);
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
