#include <gtest/gtest.h>

#include "cause.hpp"
#include "format.hpp"
#include "registry.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

struct Judged : Exchange {
  Judgement judgement;

  [[nodiscard]] Cause cause() const { return cause_of(*this, judgement); }
};

Judged refused(unsigned status, const std::string& name, const std::string& body = "{}", StatusRules rules = {}) {
  static const Address address;
  ErrorTable errors = common_errors();
  errors.rules = std::move(rules);
  Judged ended;
  ended.address = &address;
  ended.reply = {status, name.empty() ? Headers() : Headers{{"x-amzn-ErrorType", name}}, body};
  ended.judgement = judge(ended, errors, {});
  return ended;
}

TEST(AwsErrors, GoByName) {
  EXPECT_EQ(refused(400, "ThrottlingException:http://internal.amazon.com/coral/").reply.status, 429);
  EXPECT_EQ(refused(400, "com.amazon.bedrock#ServiceQuotaExceededException").reply.status, 429);
  EXPECT_EQ(refused(429, "ModelNotReadyException").reply.status, 503);
  EXPECT_EQ(refused(400, "ExpiredTokenException").reply.status, 403);
  EXPECT_EQ(refused(400, "ValidationError", R"({"Message":"Endpoint a of account 1 not found."})").reply.status, 404);
  EXPECT_EQ(refused(400, "ValidationError", R"({"Message":"It has no capacity to process this."})").reply.status, 503);
  EXPECT_EQ(refused(400, "ValidationException", R"({"message":"Throttling"})").reply.status, 400);
  EXPECT_EQ(refused(400, "", "ThrottlingException").reply.status, 400);
}

TEST(AwsErrors, StandForTheContainersOwnReply) {
  const auto within = [](unsigned status) {
    return refused(424, "ModelError",
                   formatted(R"({{"Message":"{}","OriginalStatusCode":{},"OriginalMessage":"\"no\""}})",
                             std::string(5000, 'x'), status))
        .reply;
  };
  for (const unsigned status : {400, 413, 429, 500, 503}) {
    EXPECT_EQ(within(status).status, status);
  }
  EXPECT_EQ(within(400).body, R"("no")");
  EXPECT_EQ(within(0).status, 504);
  EXPECT_EQ(within(401).status, 424);
  EXPECT_EQ(within(200).status, 424);
  EXPECT_EQ(refused(424, "ModelErrorException", R"({"originalStatusCode":503})").reply.status, 503);
  EXPECT_EQ(refused(424, "ModelErrorException", "cut {").reply.status, 424);
}

TEST(AwsErrors, MakeNoNullOfAMissingEndpoint) {
  const StatusRules null_on_404{{404, AttemptOutcome::kSuccess}};
  EXPECT_EQ(refused(400, "ValidationError", "Endpoint a not found.", null_on_404).judgement.outcome,
            AttemptOutcome::kWrongAddress);
  EXPECT_EQ(refused(424, "ModelError", R"({"OriginalStatusCode":404})", null_on_404).judgement.outcome,
            AttemptOutcome::kSuccess);
}

TEST(AwsErrors, AreReportedAsTheyCame) {
  EXPECT_EQ(refused(400, "ThrottlingException").cause().failure.message,
            "answered 400 ThrottlingException, which stands for 429");
  EXPECT_EQ(refused(400, "ValidationException").cause().failure.message, "answered 400 ValidationException");
  EXPECT_EQ(refused(400, "key 12345").cause().failure.message, "answered 400");
}

TEST(AwsErrors, BlameTheClockOnlyForARefusedSignatureAndALargeSkew) {
  const auto skew = [](unsigned status, std::optional<Duration> ours_is_behind) {
    Judged attempt = refused(status, "");
    attempt.reply.headers.add({"Date", "Sun, 06 Nov 1994 08:49:37 GMT"});
    attempt.signed_at = ours_is_behind ? std::optional(WallTime(784111777s) - *ours_is_behind) : std::nullopt;
    return attempt.cause().clock_skew;
  };
  EXPECT_EQ(skew(403, 10min), 10min);
  EXPECT_EQ(skew(403, -3h), -3h);
  EXPECT_EQ(skew(403, 1min), std::nullopt);
  EXPECT_EQ(skew(500, 10min), std::nullopt);
  EXPECT_EQ(skew(403, std::nullopt), std::nullopt);
}

}  // namespace
}  // namespace sluice
