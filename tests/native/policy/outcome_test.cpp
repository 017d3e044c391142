#include "outcome.hpp"

#include <gtest/gtest.h>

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

TEST(AttemptOutcome, TellsOutagesFromRejections) {
  const auto of = [](unsigned status) { return outcome_of({.reply = {.status = status}}, {}); };
  for (const unsigned status : {408, 502, 503, 504, 522}) {
    EXPECT_EQ(of(status), AttemptOutcome::kUnavailable) << status;
  }
  for (const unsigned status : {400, 422, 424, 500}) {
    EXPECT_EQ(of(status), AttemptOutcome::kRejection) << status;
  }
  for (const unsigned status : {301, 308, 405, 501}) {
    EXPECT_EQ(of(status), AttemptOutcome::kFinal) << status;
  }
}

}  // namespace
}  // namespace sluice
