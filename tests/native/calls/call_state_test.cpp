#include "call_state.hpp"

#include <gtest/gtest.h>

#include "any_caller.hpp"
#include "call.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;
using enum AttemptOutcome;

class OneRow : public testing::Test {
 protected:
  Phase apply(const CallEvent& event) { return call.apply(event, evidence, now); }

  Phase attempt(const event::AttemptEnded& end) {
    EXPECT_EQ(apply(event::Turn{}), Phase::kInFlight);
    const Phase phase = apply(end);
    return phase == Phase::kEnded ? apply(event::EndpointJudged{}) : phase;
  }

  Call call{{.caller = std::make_shared<AnyCaller>(), .rows = 1}};
  Evidence evidence{.has_scored = true, .are_rows_left = true};
  TimePoint now{1h};
};

TEST_F(OneRow, IsResentAfterAStaleConnectionWithinTheSameAttempt) {
  EXPECT_EQ(attempt({kStaleConnection}), Phase::kResending);
  EXPECT_EQ(attempt({kSuccess, 200}), Phase::kSettled);
  EXPECT_EQ(call.state().verdict, Verdict::kAnswered);
  EXPECT_EQ(call.state().attempts, 1);
}

TEST_F(OneRow, IsResentWithNewCredentialsTwiceAtMost) {
  for (int renewal = 0; renewal < 2; ++renewal) {
    EXPECT_EQ(attempt({.outcome = kUnauthorized, .status = 401, .can_renew = true}), Phase::kRenewing);
    EXPECT_EQ(apply(event::CredentialsChecked{true}), Phase::kResending);
  }
  EXPECT_EQ(attempt({.outcome = kUnauthorized, .status = 401, .can_renew = true}), Phase::kBackingOff);
}

TEST_F(OneRow, IsNotBlamedWhenItsCredentialsKeepExpiringOnTheWay) {
  evidence.was_refused_alone = true;
  evidence.others = {.passed = 1, .served = 1, .served_since = true};
  for (int renewal = 0; renewal < 2; ++renewal) {
    attempt({.outcome = kUnauthorized, .status = 403, .can_renew = true});
    apply(event::CredentialsChecked{true});
  }
  EXPECT_EQ(attempt({.outcome = kUnauthorized, .status = 403, .can_renew = true}), Phase::kBackingOff);
  EXPECT_EQ(attempt({kSuccess, 200}), Phase::kSettled);
  EXPECT_EQ(call.state().verdict, Verdict::kAnswered);
}

TEST_F(OneRow, CountsARefusalOnceItsCredentialsProveCurrent) {
  EXPECT_EQ(attempt({.outcome = kUnauthorized, .status = 401, .can_renew = true}), Phase::kRenewing);
  EXPECT_EQ(apply(event::CredentialsChecked{false}), Phase::kEnded);
}

TEST_F(OneRow, IsRetriedWhereItsCredentialsTakeLongToCheck) {
  evidence.has_scored = false;
  EXPECT_EQ(attempt({.outcome = kUnauthorized, .status = 401, .can_renew = true}), Phase::kRenewing);
  apply(event::CredentialsChecked{.are_new = false, .has_timed_out = true});
  EXPECT_EQ(apply(event::EndpointJudged{}), Phase::kBackingOff);
}

TEST_F(OneRow, GivesUpAtItsDeadlineWhichAPostponementMoves) {
  EXPECT_EQ(attempt({kThrottled, 429}), Phase::kBackingOff);
  apply(event::Postponed{10s});
  now += 309s;
  EXPECT_EQ(apply(event::Outage{}), Phase::kBackingOff);
  now += 1s;
  EXPECT_EQ(apply(event::Turn{}), Phase::kSettled);
  EXPECT_EQ(call.state().expired, DeadlineKind::kRetryDeadline);
}

TEST_F(OneRow, LosesNoTimeInTheQueueWhileOthersAreServed) {
  EXPECT_EQ(attempt({kUnavailable, 503}), Phase::kBackingOff);
  EXPECT_EQ(apply(event::EndpointLost{}), Phase::kQueued);
  now += 1h;
  evidence.last_success = now - 1s;
  EXPECT_EQ(attempt({kSuccess, 200}), Phase::kSettled);
  EXPECT_EQ(call.state().verdict, Verdict::kAnswered);
}

TEST_F(OneRow, OutlastsABriefOutageAfterALongWaitInTheQueue) {
  EXPECT_EQ(attempt({kUnavailable, 503}), Phase::kBackingOff);
  EXPECT_EQ(apply(event::EndpointLost{}), Phase::kQueued);
  now += 1h;
  evidence.last_success = now - 1s;
  EXPECT_EQ(apply(event::Outage{}), Phase::kQueued);
  now += 1h;
  EXPECT_EQ(apply(event::Outage{}), Phase::kSettled);
}

// A long row may wait many times for room in a quota of tokens.
TEST_F(OneRow, IsNotBlamedForItsWaitsAndOneFault) {
  evidence.others = {.passed = 20, .failed = 1, .served = 20, .served_since = true};
  for (const unsigned status : {429, 429, 429, 429, 429, 503}) {
    if (attempt({status == 429 ? kThrottled : kUnavailable, status}) == Phase::kAwaitingEvidence) {
      apply(event::EvidenceGathered{});
    }
  }
  EXPECT_EQ(attempt({kSuccess, 200}), Phase::kSettled);
  EXPECT_EQ(call.state().verdict, Verdict::kAnswered);
}

TEST_F(OneRow, IsBlamedAtOnceWhereTheReplySaysSo) {
  EXPECT_EQ(attempt({kBadRow, 400}), Phase::kSettled);
  EXPECT_EQ(call.state().verdict, Verdict::kBlamed);
}

}  // namespace
}  // namespace sluice
