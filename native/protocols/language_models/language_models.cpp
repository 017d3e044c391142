#include "language_models.hpp"

#include <utility>

#include "format.hpp"
#include "judge.hpp"
#include "registry.hpp"
#include "text_writer.hpp"

namespace sluice {

std::string model_member(const wire::ProtocolConfigT& options) {
  return options.model.empty() ? "" : R"("model":)" + json_quoted(options.model) + ',';
}

std::string tier_member(const wire::ProtocolConfigT& options) {
  return options.service_tier.empty() ? "" : R"("service_tier":)" + json_quoted(options.service_tier) + ',';
}

// A server may quote the row, where JSON escapes each quote. So what ends a job has a quote as part of its marker.
StatusRules with_named_causes(StatusRules own) {
  const auto add = [&](unsigned status, AttemptOutcome outcome, std::initializer_list<const char*> markers) {
    for (const char* marker : markers) {
      own.push_back({status, outcome, marker});
    }
  };
  add(429, AttemptOutcome::kFinal,
      {R"(_spend_limit_exceeded")", R"(_usage_limit_exceeded")", R"("credit_balance_exhausted")",
       R"("enforced_spend_limit_reached")"});
  add(400, AttemptOutcome::kFinal,
      {R"(:"Your credit balance is too low)", R"(: "Your credit balance is too low)",
       R"(:"You have reached your specified)", R"(: "You have reached your specified)",
       R"("billing_hard_limit_reached")"});
  add(400, AttemptOutcome::kBadRow,
      {"context length", "context_length", "context size", "context window", "context limit", "prompt is too long",
       R"("string_above_max_length")", R"("content_filter")", R"("content_policy_violation")", R"("invalid_prompt")",
       "content filtering policy", R"("invalid_image)", "Could not process image", "image exceeds"});
  // Text Embeddings Inference, and llama.cpp.
  add(422, AttemptOutcome::kBadRow, {"must have less than"});
  add(500, AttemptOutcome::kBadRow, {"is too large to process"});
  return own;
}

bool is_final_refusal(unsigned status, std::string body) {
  ErrorTable errors = common_errors();
  errors.put_first(with_named_causes({}), {});
  Exchange refused{.reply = {.status = status, .body = std::move(body)}};
  return judge(refused, errors, {.now = std::chrono::steady_clock::now()}).outcome == AttemptOutcome::kFinal;
}

void screen_content(const Column& column, std::size_t rows, RowFaults& faults) {
  for (std::size_t row = 0; column.may_have_null() && row < rows; ++row) {
    if (column.is_null(row)) {
      faults[row] = formatted("'{}' is null. Fill it in, or set onNull=skip.", column.field->name);
    }
  }
  screen_utf8(column, rows, faults);
}

}  // namespace sluice
