// Anthropic's /v1/messages.

#include "chat_codec.hpp"
#include "format.hpp"
#include "json_request.hpp"
#include "language_models.hpp"

namespace sluice {
namespace {

// The service demands a cap, and every model allows this one.
constexpr std::uint32_t kUsualCap = 4096;

class AnthropicCodec final : public ChatCodec {
 public:
  explicit AnthropicCodec(const CodecContext& context)
      : ChatCodec(context, {.has_system_apart = true, .cache = {.at_first = PromptMarks::Places::kBetweenMessages}}) {
    const json::Document document(options().params);
    const json::Value& params = document.root();
    const bool samples = !params["temperature"].is_null() || !params["top_p"].is_null() || !params["top_k"].is_null();
    // The later version has none of those three.
    version_ = samples ? "2023-06-01" : "2026-10-21";
    has_cap_in_params_ = !params["max_tokens"].is_null();
  }

 private:
  [[nodiscard]] StatusRules own_rules() const override {
    StatusRules own;
    add_schema_rules(own);
    return own;
  }

  [[nodiscard]] std::string constant_members(const SchemaForm& form, unsigned /*cap_form*/) const override {
    std::string own = model_member(options()) + tier_member(options());
    if (!has_cap_in_params_) {
      own += formatted(R"("max_tokens":{},)", options().max_tokens != 0 ? options().max_tokens : kUsualCap);
    }
    if (!form.schema.empty()) {
      own += R"("output_config":{"format":{"type":"json_schema","schema":)" + form.schema + "}},";
    }
    return params_members(options(), {"messages", "model", "system"}, own);
  }

  Headers write_messages(std::span<const ChatMessage> messages, const PromptMarks::Choice& /*cache*/,
                         TextWriter& out) const override {
    write_list_and_system(messages, out);
    return {kJsonContentType, {"anthropic-version", version_}};
  }

  void write_text(std::string_view text, bool is_marked, TextWriter& out) const override {
    out.put(R"({"type":"text","text":)");
    out.json_text(text);
    // A batch's lines are served over more than five minutes.
    const std::string_view life = options().in_batch ? R"(,"ttl":"1h")" : "";
    out.put(is_marked ? formatted(R"(,"cache_control":{{"type":"ephemeral"{}}}}})", life) : "}");
  }

  void write_attachment(const Attachment& attachment, std::size_t /*number*/, TextWriter& out) const override {
    out.put(formatted(R"({{"type":"{}","source":{{"type":"base64","media_type":"{}","data":")",
                      attachment.kind == Attachment::Kind::kImage ? "image" : "document", attachment.media_type()));
    out.base64(attachment.bytes);
    out.put(R"("}})");
  }

  [[nodiscard]] bool bills_cache_writes(const json::Value& counts) const override {
    return !counts["cache_creation_input_tokens"].is_null();
  }

  [[nodiscard]] Answer find_answer(const json::Value& reply) const override {
    const std::string_view reason = reply["stop_reason"].text();
    return {reply["content"].is_array() ? &reply["content"] : nullptr, ending_of(reason), reason};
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
    return reason == "refusal" ? Ending::kRefused : Ending::kOther;
  }

  std::string_view version_;
  bool has_cap_in_params_ = false;
};

}  // namespace

std::unique_ptr<Codec> make_anthropic_codec(const CodecContext& context) {
  return std::make_unique<AnthropicCodec>(context);
}

}  // namespace sluice
