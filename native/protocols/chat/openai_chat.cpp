// /v1/chat/completions, as OpenAI, Azure, vLLM, Ollama and llama.cpp serve it.

#include "chat_codec.hpp"
#include "format.hpp"
#include "json_request.hpp"
#include "language_models.hpp"

namespace sluice {
namespace {

// The names under which the cap is sent. The older comes first, since a server that wants the newer says so, while one
// that does not know it says nothing and has no cap.
enum CapForm : std::uint8_t { kOlderName, kBothNames, kNewerName, kOnlyOlderName };
constexpr std::string_view kNewerCap = "max_completion_tokens";

class OpenAiChatCodec final : public ChatCodec {
 public:
  explicit OpenAiChatCodec(const CodecContext& context) : ChatCodec(context, true) {}

  [[nodiscard]] StatusRules status_rules() const override {
    using enum AttemptOutcome;
    StatusRules own{{413, kBadRow},
                    {429, kBadRow, "Request too large"},
                    {400, kFinal, R"("invalid_json_schema")"},
                    {400, kFinal, R"(: "Invalid schema for response_format)"}};
    add_schema_rules(own);
    if (options().max_tokens != 0) {
      // So that adapt() sees the first such refusal.
      own.push_back({400, kBadRow, std::string(kNewerCap)});
      own.push_back({422, kBadRow, std::string(kNewerCap)});
    }
    for (const char* marker : {R"("unsupported_parameter")", R"("unsupported_value")", R"("unknown_parameter")"}) {
      own.push_back({400, kFinal, marker});
    }
    return with_named_causes(std::move(own));
  }

  bool adapt(const Request& sent, std::size_t rows, const Reply& rejection) override {
    const auto says = [&](std::string_view words) { return rejection.body.find(words) != std::string::npos; };
    // A server that objects to the value knows the name.
    if (options().max_tokens == 0 || !says(kNewerCap) || says("too large") || says("context")) {
      return ChatCodec::adapt(sent, rows, rejection);
    }
    // Both were sent only after the older alone had passed.
    const unsigned form = learned().cap_form;
    learned().cap_form = form == kBothNames || form == kOnlyOlderName ? kOnlyOlderName : kNewerName;
    return !is_current(sent) || ChatCodec::adapt(sent, rows, rejection);
  }

 private:
  [[nodiscard]] std::string constant_members(const SchemaForm& form, unsigned cap_form) const override {
    std::string own = model_member(options());
    if (const std::uint32_t cap = options().max_tokens; cap != 0) {
      own += cap_form == kNewerName ? "" : formatted(R"("max_tokens":{},)", cap);
      own += cap_form == kOlderName || cap_form == kOnlyOlderName ? "" : formatted(R"("{}":{},)", kNewerCap, cap);
    }
    if (form.is_json_mode) {
      own += R"("response_format":{"type":"json_object"},)";
    } else if (!form.schema.empty()) {
      own += R"("response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":)" +
             form.schema + "}},";
    }
    return params_members(options(), {"messages", "model"}, own);
  }

  void on_cap_ignored() override {
    unsigned ignored = kOlderName;
    learned().cap_form.compare_exchange_strong(ignored, kBothNames);
  }

  Headers write_messages(const std::vector<ChatMessage>& messages, TextWriter& out) const override {
    for (const ChatMessage& message : messages) {
      write_message(message, out);
    }
    out.close(']');
    return {kJsonContentType};
  }

  void write_image(const ChatImage& image, TextWriter& out) const override {
    out.put(formatted(R"({{"type":"image_url","image_url":{{"url":"data:{};base64,)", image.media_type));
    out.base64(image.bytes);
    out.put(R"("}})");
  }

  [[nodiscard]] Answer find_answer(const json::Value& reply) const override {
    const json::Value& choices = reply["choices"];
    if (!choices.is_array() || choices.size() == 0) {
      return {};
    }
    const json::Value& choice = *choices.begin();
    const json::Value& refusal = choice["message"]["refusal"];
    const std::string_view reason = choice["finish_reason"].text();
    return refusal.text().empty() ? Answer{&choice["message"]["content"], ending_of(reason), reason}
                                  : Answer{&refusal, Ending::kRefused, reason};
  }

  static Ending ending_of(std::string_view reason) {
    if (reason.empty() || reason.starts_with("stop") || reason.starts_with("eos")) {
      return Ending::kWhole;
    }
    return reason.ends_with("length")   ? Ending::kCutOff
           : reason == "abort"          ? Ending::kAborted
           : reason == "content_filter" ? Ending::kFiltered
                                        : Ending::kOther;
  }
};

}  // namespace

std::unique_ptr<Codec> make_openai_chat_codec(const CodecContext& context) {
  return std::make_unique<OpenAiChatCodec>(context);
}

}  // namespace sluice
