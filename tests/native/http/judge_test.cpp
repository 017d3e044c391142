#include "judge.hpp"

#include <gtest/gtest.h>

#include "registry.hpp"
#include "reply_headers.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

// Sun, 06 Nov 1994 08:49:37 GMT
constexpr WallTime kNow{784111777s};

Duration wait_for(const std::string& headers) { return retry_after({503, Headers::parse(headers), {}}, kNow); }

TEST(RetryAfter, ReadsSeconds) {
  EXPECT_EQ(wait_for("Retry-After:120\n"), 120s);
  EXPECT_EQ(wait_for("retry-after:0.5\n"), 500ms);
}

TEST(RetryAfter, ReadsEveryFormOfDate) {
  EXPECT_EQ(wait_for("Retry-After:Sun, 06 Nov 1994 08:50:07 GMT\n"), 30s);
  EXPECT_EQ(wait_for("Retry-After:Sunday, 06-Nov-94 08:50:07 GMT\n"), 30s);
  EXPECT_EQ(wait_for("Retry-After:Sun Nov  6 08:50:07 1994\n"), 30s);
}

TEST(RetryAfter, MeasuresADateByTheServersClock) {
  EXPECT_EQ(wait_for("Date:Mon, 01 Jan 2001 00:00:00 GMT\nRetry-After:Mon, 01 Jan 2001 00:00:05 GMT\n"), 5s);
}

TEST(RetryAfter, IgnoresWhatIsPastOrUnreadable) {
  for (const char* value : {"", "-3", "soon", "nan", "Sat, 05 Nov 1994 08:49:37 GMT"}) {
    EXPECT_EQ(wait_for(std::string("Retry-After:") + value + "\n"), 0s) << value;
  }
  EXPECT_EQ(wait_for("Retry-After:1e300\n"), 365 * 24h);
}

TEST(RetryAfter, PrefersMilliseconds) { EXPECT_EQ(wait_for("Retry-After:1\nretry-after-ms:250\n"), 250ms); }

using enum AttemptOutcome;

AttemptOutcome outcome_of(unsigned status, const std::string& body = "", const std::string& headers = "") {
  Exchange ended{.reply = {status, Headers::parse(headers), body}};
  return judge(ended, common_errors(), {}).outcome;
}

TEST(Outcome, TellsPatienceFromRefusal) {
  for (const unsigned status : {408, 409, 421, 425, 499, 502, 503, 504, 522}) {
    EXPECT_EQ(outcome_of(status), kUnavailable) << status;
  }
  for (const unsigned status : {400, 422, 424, 500}) {
    EXPECT_EQ(outcome_of(status), kRejection) << status;
  }
  for (const unsigned status : {301, 308, 404, 405, 501}) {
    EXPECT_EQ(outcome_of(status), kWrongAddress) << status;
  }
  EXPECT_EQ(outcome_of(529), kThrottled);
}

TEST(Outcome, IsFinalWhereTheServerSaysSo) {
  EXPECT_EQ(outcome_of(402), kFinal);
  EXPECT_EQ(outcome_of(429, R"({"error":{"code":"insufficient_quota"}})"), kFinal);
  EXPECT_EQ(outcome_of(429, "", "X-Should-Retry: false"), kFinal);
  EXPECT_EQ(outcome_of(500, "", "x-should-retry: false"), kFinal);
  EXPECT_EQ(outcome_of(400, "", "x-should-retry: false"), kRejection);
}

TEST(Outcome, IsThatOfAnErrorWithin) {
  EXPECT_EQ(outcome_of(200, R"({"error":{"code":503}})"), kUnavailable);
  EXPECT_EQ(outcome_of(200, R"({"error":{"code":"429"}})"), kThrottled);
  EXPECT_EQ(outcome_of(200, R"({"error":{"code":400}})"), kSuccess) << "The codec makes it the row's error.";
  EXPECT_EQ(outcome_of(200, R"({"p":1,"error":null})"), kSuccess);
  EXPECT_EQ(outcome_of(200, "\n<!DOCTYPE html><title>Sign in", "Content-Type: text/html"), kWrongAddress);
  EXPECT_EQ(outcome_of(200, "<\x01\x02\x03", "Content-Type: text/html"), kSuccess);
}

TEST(Outcome, ReadsAnErrorWithinByItsCodeInAnySpelling) {
  for (const char* body : {R"({"errors":[{"message":"a"},{"extensions":{"code":"THROTTLED"}}]})",
                           R"({"errors":[{"type":"RATE_LIMITED"}]})", R"({"results":[],"status":"OVER_QUERY_LIMIT"})",
                           R"({"error":{"status":"RESOURCE_EXHAUSTED"}})", R"({"ok":false,"error":"ratelimited"})",
                           R"({"type":"error","error":{"type":"overloaded_error"}})"}) {
    EXPECT_EQ(outcome_of(200, body), kThrottled) << body;
  }
  EXPECT_EQ(outcome_of(200, std::string(9000, '\n') + R"({"error":{"code":504}})"), kUnavailable);
  EXPECT_EQ(outcome_of(200, R"({"choices":[{"message":{"content":"Ha"},"error":{"code":502}}]})"), kUnavailable);
  EXPECT_EQ(outcome_of(200, R"({"results":[],"status":"REQUEST_DENIED"})"), kUnauthorized);
  for (const char* data :
       {R"({"results":[],"status":"ZERO_RESULTS"})", R"({"status":"THROTTLED"})",
        R"({"text":"\"error\": OVER_QUERY_LIMIT","status":503})", R"({"log":{"error":{"code":503}}})"}) {
    EXPECT_EQ(outcome_of(200, data), kSuccess) << data;
  }
}

TEST(Outcome, TakesARefusalThatSaysToWaitForARateLimit) {
  EXPECT_EQ(outcome_of(403, "", "Retry-After: 26"), kThrottled);
  EXPECT_EQ(outcome_of(402, "", "Retry-After: 5"), kThrottled);
  EXPECT_EQ(outcome_of(403, "", "X-RateLimit-Remaining: 0"), kThrottled);
  EXPECT_EQ(outcome_of(403, R"({"message":"You have exceeded a secondary rate limit."})"), kThrottled);
  EXPECT_EQ(outcome_of(403, R"([{"errorCode":"REQUEST_LIMIT_EXCEEDED"}])"), kThrottled);
  EXPECT_EQ(outcome_of(400, R"({"errors":[{"extensions":{"code":"RATELIMITED"}}]})"), kThrottled);
  EXPECT_EQ(outcome_of(403, "Above your corporate limit"), kUnauthorized);
  EXPECT_EQ(outcome_of(403, "", "Retry-After: 0\nX-RateLimit-Remaining: 7"), kUnauthorized);
  EXPECT_EQ(outcome_of(400, R"({"error":"'rate limit' is no city"})", "Retry-After: 1"), kRejection);
}

TEST(Outcome, TakesInsufficientQuotaForAnEmptyAccountOnlyAfterTwoMinutes) {
  Exchange ended{.reply = {429, {}, R"({"error":{"code":"insufficient_quota"}})"}};
  const TimePoint now(1h);
  EXPECT_EQ(judge(ended, common_errors(), {.now = now, .last_success = now - 119s}).outcome, kThrottled);
  EXPECT_EQ(judge(ended, common_errors(), {.now = now, .last_success = now - 121s}).outcome, kFinal);
}

TEST(Redirect, IsFollowedOnlyWithinTheOrigin) {
  const auto target = [](unsigned status, const std::string& location) {
    return redirect_of({status, {{"Location", location}}, {}}, "http://models:80");
  };
  EXPECT_EQ(target(307, "http://MODELS:80/score?a=b"), "/score?a=b");
  EXPECT_EQ(target(308, "/v2/score#part"), "/v2/score");
  EXPECT_EQ(target(302, "/score"), "");
  for (const char* elsewhere :
       {"http://models:8080/", "http://models:80@other/", "https://models:80/", "//other/", "/a b"}) {
    EXPECT_EQ(target(307, elsewhere), "") << elsewhere;
  }
}

}  // namespace
}  // namespace sluice
