#include "openai_codec.hpp"

#include "format.hpp"
#include "json_request.hpp"
#include "language_models.hpp"

namespace sluice {

OpenAiCodec::OpenAiCodec(const CodecContext& context, Dialect dialect)
    : ChatCodec(context, dialect), is_vertex_(context.paths_match("/endpoints/openapi/", "")) {}

std::string OpenAiCodec::common_members() const {
  return model_member(options()) + (is_vertex_ ? "" : tier_member(options()));
}

// The most that OpenAI and vLLM allow.
std::string OpenAiCodec::alternatives_member() const {
  return json::Document(options().params).root().find("top_logprobs") != nullptr ? "" : R"("top_logprobs":20,)";
}

StatusRules OpenAiCodec::common_rules(const StatusRules& adaptable) const {
  using enum AttemptOutcome;
  // The second is Groq's flex tier, when it has no capacity.
  StatusRules rules{{429, kBadRow, "Request too large"},
                    {498, kThrottled, "capacity"},
                    {400, kFinal, R"("invalid_json_schema")"},
                    {400, kFinal, R"(: "Invalid schema for response_format)"}};
  add_schema_rules(rules);
  rules.insert(rules.end(), adaptable.begin(), adaptable.end());
  for (const char* marker : {R"("unsupported_parameter")", R"("unsupported_value")", R"("unknown_parameter")",
                             R"("param":"service_tier")", R"("param": "service_tier")"}) {
    rules.push_back({400, kFinal, marker});
  }
  return rules;
}

Headers OpenAiCodec::write_messages(std::span<const ChatMessage> messages, const PromptMarks::Choice& cache,
                                    TextWriter& out) const {
  write_list(messages, out);
  out.put(cache.is_explicit ? R"(,"prompt_cache_options":{"mode":"explicit"})" : "");
  Headers headers{kJsonContentType};
  if (is_vertex_ && !options().service_tier.empty()) {
    headers.add({"X-Vertex-AI-LLM-Shared-Request-Type", options().service_tier});
  }
  return headers;
}

void OpenAiCodec::write_text_as(std::string_view type, std::string_view text, bool is_marked, TextWriter& out) {
  out.put(formatted(R"({{"type":"{}","text":)", type));
  out.json_text(text);
  out.put(is_marked ? R"(,"prompt_cache_breakpoint":{"mode":"explicit"}})" : "}");
}

void OpenAiCodec::write_data_url(const Attachment& attachment, TextWriter& out) {
  out.put(formatted(R"("data:{};base64,)", attachment.media_type()));
  out.base64(attachment.bytes);
  out.put('"');
}

void OpenAiCodec::write_file(const Attachment& document, std::size_t number, TextWriter& out) {
  out.put(formatted(R"("filename":"document-{}.{}","file_data":)", number, document.format));
  write_data_url(document, out);
}

// Only the models that take marks write unasked. Older ones, and other servers, cache a start by themselves for free.
bool OpenAiCodec::bills_cache_writes(const json::Value& counts) const {
  return usage_in(counts).cache_write_tokens > 0;
}

}  // namespace sluice
