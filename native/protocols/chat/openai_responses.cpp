// OpenAI's /v1/responses.

#include "format.hpp"
#include "json_request.hpp"
#include "number_text.hpp"
#include "openai_codec.hpp"

namespace sluice {
namespace {

class OpenAiResponsesCodec final : public OpenAiCodec {
 public:
  explicit OpenAiResponsesCodec(const CodecContext& context)
      : OpenAiCodec(context, {.messages_key = "input",
                              .has_json_mode = true,
                              .has_logprobs = true,
                              .cache = {.writes_unasked = true, .can_mark_answers = false}}) {
    const json::Document params(options().params);
    states_store_ = params.root().find("store") != nullptr;
    cap_ = parse_as<std::uint32_t>(params.root()["max_output_tokens"].text()).value_or(options().max_tokens);
  }

 private:
  [[nodiscard]] StatusRules own_rules() const override { return common_rules({}); }

  [[nodiscard]] std::string constant_members(const SchemaForm& form, unsigned /*cap_form*/) const override {
    // The service would otherwise keep each row for a month.
    std::string own = common_members() + (states_store_ ? "" : R"("store":false,)");
    if (options().max_tokens != 0) {
      own += formatted(R"("max_output_tokens":{},)", options().max_tokens);
    }
    if (options().confidence) {
      own += R"("include":["message.output_text.logprobs"],)" + alternatives_member();
    }
    if (form.is_json_mode) {
      own += R"("text":{"format":{"type":"json_object"}},)";
    } else if (!form.schema.empty()) {
      own += R"("text":{"format":{"type":"json_schema","name":"answer","strict":true,"schema":)" + form.schema + "}},";
    }
    return params_members(options(), {"input", "model"}, own);
  }

  void write_text(std::string_view text, bool is_marked, TextWriter& out) const override {
    write_text_as("input_text", text, is_marked, out);
  }

  void write_attachment(const Attachment& attachment, std::size_t number, TextWriter& out) const override {
    if (attachment.kind == Attachment::Kind::kImage) {
      out.put(R"({"type":"input_image","detail":"auto","image_url":)");
      write_data_url(attachment, out);
    } else {
      out.put(R"({"type":"input_file",)");
      write_file(attachment, number, out);
    }
    out.put('}');
  }

  // Reasoning, calls of tools and remarks on them may come before the answer.
  [[nodiscard]] Answer find_answer(const json::Value& reply) const override {
    const json::Value& output = reply["output"];
    if (!output.is_array()) {
      return {};
    }
    static const json::Value no_content;
    Answer answer{.content = &no_content, .ending = ending_of(reply), .reason = reason_of(reply)};
    for (const json::Value& item : output) {
      if (item["type"].text() == "message" && item["phase"].text() != "commentary") {
        answer.content = &item["content"];
      } else if (item["type"].text() == "function_call") {
        return {answer.content, Ending::kOther, item["type"].text()};
      }
    }
    for (const json::Value& part : *answer.content) {
      answer.ending = part["type"].text() == "refusal" ? Ending::kRefused : answer.ending;
      answer.tokens = part["logprobs"].size() > 0 ? &part["logprobs"] : answer.tokens;
    }
    return answer;
  }

  static std::string_view reason_of(const json::Value& reply) {
    const std::string_view reason = reply["incomplete_details"]["reason"].text();
    return reason.empty() ? reply["status"].text() : reason;
  }

  [[nodiscard]] Ending ending_of(const json::Value& reply) const {
    const std::string_view reason = reason_of(reply);
    // llama.cpp calls an answer completed that has run into the cap.
    const bool is_at_cap = cap_ != 0 && parse_as<std::uint32_t>(reply["usage"]["output_tokens"].text()) == cap_;
    if (reason == "max_output_tokens" || (reason == "completed" && is_at_cap)) {
      return Ending::kCutOff;
    }
    return reason == "completed"        ? Ending::kWhole
           : reason == "content_filter" ? Ending::kFiltered
           : reason == "failed"         ? Ending::kAborted
                                        : Ending::kOther;
  }

  bool states_store_ = false;
  std::uint32_t cap_ = 0;
};

}  // namespace

std::unique_ptr<Codec> make_openai_responses_codec(const CodecContext& context) {
  return std::make_unique<OpenAiResponsesCodec>(context);
}

}  // namespace sluice
