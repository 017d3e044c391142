#include "quota_headers.hpp"

#include <gtest/gtest.h>

#include "format.hpp"
#include "registry.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr WallTime kNow{1'700'000'000s};

std::string show(const std::optional<QuotaState>& state) {
  return state ? formatted("{} of {} for {} s", state->remaining, state->limit, to_seconds(state->reset)) : "none";
}

std::string requests_in(const std::string& headers) {
  return show(read_quota_headers(Headers::parse(headers), common_errors().quotas, kNow).requests);
}

TEST(QuotaHeaders, ReadsOpenAiSRequestsAndTokens) {
  const QuotaHeaders found =
      read_quota_headers(Headers::parse("x-ratelimit-limit-requests:60\nx-ratelimit-remaining-requests:59\n"
                                        "x-ratelimit-reset-requests:250ms\nx-ratelimit-limit-tokens:9000\n"
                                        "x-ratelimit-remaining-tokens:100\nx-ratelimit-reset-tokens:1m0.5s\n"),
                         common_errors().quotas, kNow);
  EXPECT_EQ(show(found.requests), "59 of 60 for 0.25 s");
  EXPECT_EQ(show(found.tokens), "100 of 9000 for 60.5 s");
}

TEST(QuotaHeaders, ReadsAnthropicSThreeQuotas) {
  std::string lines;
  for (const auto& [kind, left] : {std::pair("requests", 1), {"input-tokens", 2}, {"output-tokens", 3}}) {
    lines += formatted("{0}{1}-limit:9\n{0}{1}-remaining:{2}\n{0}{1}-reset:2023-11-14T22:13:50Z\n",
                       "anthropic-ratelimit-", kind, left);
  }
  const QuotaHeaders found = read_quota_headers(Headers::parse(lines), common_errors().quotas, kNow);
  EXPECT_EQ(show(found.requests), "1 of 9 for 30 s");
  EXPECT_EQ(show(found.input_tokens), "2 of 9 for 30 s");
  EXPECT_EQ(show(found.output_tokens), "3 of 9 for 30 s");
}

TEST(QuotaHeaders, ReadsAResetThatIsATime) {
  for (const std::string reset : {"30", "1700000030", "1700000030000", "2023-11-14T22:13:50Z"}) {
    EXPECT_EQ(requests_in("X-RateLimit-Limit:9\nX-RateLimit-Remaining:4\nX-RateLimit-Reset:" + reset + "\n"),
              "4 of 9 for 30 s");
  }
}

TEST(QuotaHeaders, ReadsEachDraftOfTheStandard) {
  EXPECT_EQ(requests_in("RateLimit-Limit:9, 9;w=60\nRateLimit-Remaining:4\nRateLimit-Reset:30\n"), "4 of 9 for 30 s");
  EXPECT_EQ(requests_in("RateLimit:limit=9, remaining=4, reset=30\n"), "4 of 9 for 30 s");
  EXPECT_EQ(requests_in("RateLimit-Policy:\"a\";q=9;w=60\nRateLimit:\"a\";r=4;t=30\n"), "4 of 9 for 30 s");
  EXPECT_EQ(requests_in("RATELIMIT:\"a\";r=4;t=30, \"b\";r=900;t=3000\n"), "4 of 0 for 30 s");
}

TEST(QuotaHeaders, IgnoresAQuotaByTheHourOrTheDay) {
  EXPECT_EQ(requests_in("X-RateLimit-Limit:5000\nX-RateLimit-Remaining:0\nX-RateLimit-Reset:3500\n"), "none");
}

TEST(QuotaHeaders, IgnoresWhatMakesNoSense) {
  EXPECT_EQ(requests_in("X-RateLimit-Remaining:4\n"), "none");
  EXPECT_EQ(requests_in("X-RateLimit-Remaining:-1\nX-RateLimit-Reset:30\n"), "none");
  EXPECT_EQ(requests_in("X-RateLimit-Remaining:4\nX-RateLimit-Reset:nan\n"), "none");
}

}  // namespace
}  // namespace sluice
