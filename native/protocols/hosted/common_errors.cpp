// What hosted services and gateways say, whichever protocol is spoken through them.

#include <array>

#include "aws_errors.hpp"
#include "registry.hpp"

namespace sluice {
namespace {

// Without their separators and in lower case, since services spell one name in many ways. GraphQL servers call any
// exception INTERNAL_SERVER_ERROR, so that says nothing.
constexpr auto kErrorNames = std::to_array<NamedStatus>({
    {"throttled", 429},
    {"ratelimited", 429},
    {"ratelimiterror", 429},
    {"ratelimitexceeded", 429},
    {"userratelimitexceeded", 429},
    {"requestlimitexceeded", 429},
    {"resourceexhausted", 429},
    {"toomanyrequests", 429},
    {"maxlag", 429},
    {"overloadederror", 529},
    {"apierror", 500},
    {"servererror", 500},
    {"unavailable", 503},
    {"serviceunavailable", 503},
    {"deadlineexceeded", 504},
    {"gatewaytimeout", 504},
    {"timeouterror", 504},
});

// Google's map services put these into "status", beside an empty list of results.
constexpr auto kStatusNames = std::to_array<NamedStatus>({
    {"OVER_QUERY_LIMIT", 429},
    {"OVER_DAILY_LIMIT", 402},
    {"REQUEST_DENIED", 403},
    {"INVALID_REQUEST", 400},
    {"UNKNOWN_ERROR", 500},
});

constexpr auto kCodeKeys =
    std::to_array<std::string_view>({"code", "errorCode", "status", "type", "reason", "extensions", "errors"});

// OpenAI's and Anthropic's.
constexpr auto kQuotaNames = std::to_array<QuotaNames>({
    {&QuotaHeaders::requests, "anthropic-ratelimit-requests-", ""},
    {&QuotaHeaders::input_tokens, "anthropic-ratelimit-input-tokens-", ""},
    {&QuotaHeaders::output_tokens, "anthropic-ratelimit-output-tokens-", ""},
    {&QuotaHeaders::requests, "x-ratelimit-", "-requests"},
    {&QuotaHeaders::tokens, "x-ratelimit-", "-tokens"},
});

}  // namespace

ErrorTable common_errors() {
  // OpenAI's insufficient_quota is an empty account, and Alibaba's is the limit for a minute.
  return {.rules = {{429, AttemptOutcome::kFinal, R"("insufficient_quota")", std::chrono::minutes(2)}},
          .codes = kErrorNames,
          .code_keys = kCodeKeys,
          .states = kStatusNames,
          .results_key = "choices",
          .retry_header = "x-should-retry",
          .unwrap = translate_aws_error,
          .quotas = kQuotaNames,
          .format_advice = {"/sagemaker", "SageMaker hands each request to the container"}};
}

}  // namespace sluice
