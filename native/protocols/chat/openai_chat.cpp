// /v1/chat/completions, as OpenAI, Azure, vLLM, Ollama and llama.cpp serve it.

#include "format.hpp"
#include "json_request.hpp"
#include "openai_codec.hpp"

namespace sluice {
namespace {

// The names under which the cap is sent. The older comes first, since a server that wants the newer says so, while one
// that does not know it says nothing and has no cap. In a batch the newer does, since a refusal would take hours there.
enum CapForm : std::uint8_t { kOlderName, kBothNames, kNewerName, kOnlyOlderName };
constexpr std::string_view kNewerCap = "max_completion_tokens";

class OpenAiChatCodec final : public OpenAiCodec {
 public:
  explicit OpenAiChatCodec(const CodecContext& context)
      : OpenAiCodec(
            context,
            {.has_json_mode = true, .takes_audio = true, .has_logprobs = true, .cache = {.writes_unasked = true}}) {}

 private:
  [[nodiscard]] StatusRules own_rules() const override {
    const StatusRules cap{{400, AttemptOutcome::kBadRow, std::string(kNewerCap)},
                          {422, AttemptOutcome::kBadRow, std::string(kNewerCap)}};
    return common_rules(options().max_tokens != 0 ? cap : StatusRules());
  }

  bool adapt_cap(const Request& sent, const Reply& rejection) override {
    const auto says = [&](std::string_view words) { return rejection.body.find(words) != std::string::npos; };
    // A server that objects to the value knows the name.
    if (options().max_tokens == 0 || !says(kNewerCap) || says("too large") || says("context")) {
      return false;
    }
    // Both were sent only after the older alone had passed.
    const unsigned form = learned().cap_form;
    const bool had_newer = form == kBothNames || form == kOnlyOlderName || options().in_batch;
    learned().cap_form = had_newer ? kOnlyOlderName : kNewerName;
    return !is_current(sent);
  }

  [[nodiscard]] std::string constant_members(const SchemaForm& form, unsigned cap_form) const override {
    std::string own = common_members();
    cap_form = options().in_batch && cap_form == kOlderName ? unsigned{kNewerName} : cap_form;
    if (const std::uint32_t cap = options().max_tokens; cap != 0) {
      own += cap_form == kNewerName ? "" : formatted(R"("max_tokens":{},)", cap);
      own += cap_form == kOlderName || cap_form == kOnlyOlderName ? "" : formatted(R"("{}":{},)", kNewerCap, cap);
    }
    if (options().confidence) {
      own += R"("logprobs":true,)" + alternatives_member();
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

  void write_text(std::string_view text, bool is_marked, TextWriter& out) const override {
    write_text_as("text", text, is_marked, out);
  }

  void write_attachment(const Attachment& attachment, std::size_t number, TextWriter& out) const override {
    switch (attachment.kind) {
      case Attachment::Kind::kImage:
        out.put(R"({"type":"image_url","image_url":{"url":)");
        write_data_url(attachment, out);
        break;
      case Attachment::Kind::kDocument:
        out.put(R"({"type":"file","file":{)");
        write_file(attachment, number, out);
        break;
      case Attachment::Kind::kAudio:
        out.put(R"({"type":"input_audio","input_audio":{"data":")");
        out.base64(attachment.bytes);
        out.put(formatted(R"(","format":"{}")", attachment.format));
        break;
    }
    out.put("}}");
  }

  [[nodiscard]] Answer find_answer(const json::Value& reply) const override {
    const json::Value& choices = reply["choices"];
    if (!choices.is_array() || choices.size() == 0) {
      return {};
    }
    const json::Value& choice = *choices.begin();
    const json::Value& refusal = choice["message"]["refusal"];
    const std::string_view reason = choice["finish_reason"].text();
    return refusal.text().empty()
               ? Answer{&choice["message"]["content"], ending_of(reason), reason, &choice["logprobs"]["content"]}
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
