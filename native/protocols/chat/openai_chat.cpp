// /v1/chat/completions, as OpenAI, Azure, vLLM, Ollama and llama.cpp serve it.

#include "chat_codec.hpp"
#include "format.hpp"
#include "json_request.hpp"
#include "language_models.hpp"

namespace sluice {
namespace {

// OpenAI's newer models take only this name, and some other servers only max_tokens.
constexpr std::string_view kCap = "max_completion_tokens";
constexpr std::string_view kCapFirst = R"({"max_completion_tokens":)";

class OpenAiChatCodec final : public ChatCodec {
 public:
  explicit OpenAiChatCodec(const CodecContext& context)
      : ChatCodec(context), members_(params_members(options(), {"messages", "model"}) + model_member(options())) {
    if (!schema().empty()) {
      members_ += R"("response_format":{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":)" +
                  schema() + "}},";
    }
  }

  [[nodiscard]] StatusRules status_rules() const override {
    using enum AttemptOutcome;
    StatusRules own{{413, kBadRow}, {429, kBadRow, "Request too large"}};
    if (options().max_tokens != 0) {
      // So that adapt() sees the first such refusal.
      own.push_back({400, kBadRow, std::string(kCap)});
      own.push_back({422, kBadRow, std::string(kCap)});
    }
    for (const char* marker : {R"("unsupported_parameter")", R"("unsupported_value")", R"("unknown_parameter")",
                               R"("invalid_json_schema")", R"(: "Invalid schema for response_format)"}) {
      own.push_back({400, kFinal, marker});
    }
    return with_named_causes(std::move(own));
  }

  bool adapt(const Request& sent, std::size_t /*rows*/, const Reply& rejection) override {
    const auto says = [&](std::string_view words) { return rejection.body.find(words) != std::string::npos; };
    // A server that objects to the value knows the name.
    if (!sent.text.starts_with(kCapFirst) || !says(kCap) || says("too large") || says("context")) {
      return false;
    }
    learned().needs_other_form = true;
    return true;
  }

 private:
  Headers write_request(const std::vector<ChatMessage>& messages, TextWriter& out) override {
    if (options().max_tokens == 0) {
      out.put('{');
    } else {
      out.put(formatted("{}{},", learned().needs_other_form ? R"({"max_tokens":)" : kCapFirst, options().max_tokens));
    }
    out.put(members_);
    out.put(R"("messages":[)");
    for (const ChatMessage& message : messages) {
      write_message(message, out);
    }
    out.close(']');
    out.put('}');
    return {kJsonContentType};
  }

  void write_image(const ChatImage& image, TextWriter& out) const override {
    out.put(formatted(R"({{"type":"image_url","image_url":{{"url":"data:{};base64,)", image.media_type));
    out.base64(image.bytes);
    out.put(R"("}})");
  }

  Answer find_answer(const json::Value& reply) override {
    const json::Value& choices = reply["choices"];
    if (!choices.is_array() || choices.size() == 0) {
      return {};
    }
    const json::Value& choice = *choices.begin();
    const json::Value& refusal = choice["message"]["refusal"];
    const std::string_view reason = choice["finish_reason"].text();
    const Usage usage{token_count(reply["usage"]["prompt_tokens"]), token_count(reply["usage"]["completion_tokens"]),
                      std::string(reason)};
    // Some servers ignore a name that they do not know.
    if (usage.output_tokens > options().max_tokens) {
      learned().needs_other_form = true;
    }
    return refusal.text().empty() ? Answer{&choice["message"]["content"], ending_of(reason), usage}
                                  : Answer{&refusal, Ending::kRefused, usage};
  }

  static Ending ending_of(std::string_view reason) {
    if (reason.empty() || reason.starts_with("stop") || reason.starts_with("eos")) {
      return Ending::kWhole;
    }
    return reason.ends_with("length")   ? Ending::kCutOff
           : reason == "content_filter" ? Ending::kFiltered
                                        : Ending::kOther;
  }

  std::string members_;
};

}  // namespace

std::unique_ptr<Codec> make_openai_chat_codec(const CodecContext& context) {
  return std::make_unique<OpenAiChatCodec>(context);
}

}  // namespace sluice
