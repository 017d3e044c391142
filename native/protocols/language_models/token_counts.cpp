#include "token_counts.hpp"

#include <algorithm>
#include <initializer_list>
#include <limits>

#include "encodings.hpp"
#include "number_text.hpp"

namespace sluice {
namespace {

// Under the first of these names that has one.
std::uint64_t count_of(const json::Value& counts, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto count = convert_text<std::uint32_t>(counts[name].text())) {
      return *count;
    }
  }
  return 0;
}

const json::Value& either(const json::Value& counts, std::string_view name, std::string_view other_name) {
  return counts[name].is_object() ? counts[name] : counts[other_name];
}

// Most services count such a part within the whole. One that is larger than the whole has come on top.
std::uint64_t with_part(std::uint64_t whole, std::uint64_t part) { return part > whole ? whole + part : whole; }

std::uint32_t narrowed(std::uint64_t count) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(count, std::numeric_limits<std::uint32_t>::max()));
}

}  // namespace

// A token seldom spans two words, or more than a few letters of a script that has no blanks.
double fewest_tokens_in(std::string_view text) {
  constexpr std::size_t kMostTokenBytes = 16;
  constexpr double kMargin = 0.8;
  std::size_t tokens = 0;
  std::size_t word_bytes = 0;
  for (const char c : text) {
    const bool is_in_word = (lower_case(c) >= 'a' && lower_case(c) <= 'z') || (c >= '0' && c <= '9') ||
                            static_cast<unsigned char>(c) >= 0x80 || (c == '\'' && word_bytes > 0);
    word_bytes = is_in_word ? word_bytes + 1 : 0;
    tokens += word_bytes == 1 || (word_bytes > kMostTokenBytes && word_bytes % kMostTokenBytes == 0) ? 1 : 0;
  }
  return kMargin * static_cast<double>(tokens);
}

Usage usage_in(const json::Value& counts) {
  const json::Value& input_parts = either(counts, "prompt_tokens_details", "input_tokens_details");
  const json::Value& output_parts = either(counts, "completion_tokens_details", "output_tokens_details");
  // Anthropic and Bedrock leave what their cache holds out of the input.
  const std::uint64_t read_beside = count_of(counts, {"cache_read_input_tokens", "cacheReadInputTokens"});
  const std::uint64_t written_beside = count_of(counts, {"cache_creation_input_tokens", "cacheWriteInputTokens"});
  const std::uint64_t read_within = count_of(input_parts, {"cached_tokens"});
  std::uint64_t input = std::max(with_part(count_of(counts, {"prompt_tokens"}), read_within),
                                 count_of(counts, {"input_tokens", "inputTokens"}) + read_beside + written_beside);
  std::uint64_t reasoning =
      std::max(count_of(output_parts, {"reasoning_tokens", "thinking_tokens"}), count_of(counts, {"reasoning_tokens"}));
  std::uint64_t output = with_part(count_of(counts, {"completion_tokens", "output_tokens", "outputTokens"}), reasoning);
  // Gemini and xAI have hidden reasoning only in the total.
  if (const std::uint64_t total = count_of(counts, {"total_tokens", "totalTokens"}); total > input + output) {
    const std::uint64_t rest = total - input - output;
    reasoning = std::max(reasoning, input == 0 ? 0 : rest);
    (input == 0 ? input : output) += rest;
  }
  // No request has no input, so a server that says so does not count.
  if (input == 0) {
    return {.output_tokens = output == 0 ? std::nullopt : std::optional(narrowed(output))};
  }
  return {.input_tokens = narrowed(input),
          .output_tokens = narrowed(output),
          .cached_input_tokens = narrowed(std::max(read_beside, read_within)),
          .cache_write_tokens = narrowed(std::max(written_beside, count_of(input_parts, {"cache_write_tokens"}))),
          .reasoning_tokens = narrowed(reasoning)};
}

Usage chat_usage_in(const json::Value& reply) {
  Usage usage = usage_in(reply["usage"]);
  // The tier that was asked for may not be the one that served.
  usage.is_discounted = reply["service_tier"].text() == "flex" || reply["serviceTier"]["type"].text() == "flex" ||
                        reply["usage"]["extra_properties"]["google"]["traffic_type"].text() == "ON_DEMAND_FLEX";
  return usage;
}

Usage input_usage_in(const json::Value& counts) {
  const Usage usage = usage_in(counts);
  const std::uint64_t all = std::uint64_t{usage.input_tokens.value_or(0)} + usage.output_tokens.value_or(0);
  return {.input_tokens = all == 0 ? std::nullopt : std::optional(narrowed(all))};
}

CutInputCheck::CutInputCheck(const wire::ProtocolConfigT& options) {
  const json::Document params(options.params);
  for (const json::Value& key : params.root()) {
    allows_cut_ |= key.text().starts_with("truncat") && key.member().text() != "false";
  }
}

bool CutInputCheck::finds_cut(const Usage& usage, double fewest_tokens) const {
  // No model's context is smaller, so a count below it is made up, or leaves out what was cached.
  constexpr std::uint32_t kSmallestContext = 256;
  const std::uint32_t read = usage.input_tokens.value_or(0);
  return !allows_cut_ && read >= kSmallestContext && read < fewest_tokens;
}

}  // namespace sluice
