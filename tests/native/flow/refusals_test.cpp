#include <random>

#include "refusal_control.hpp"
#include "samples.hpp"

namespace sluice::testing {
namespace {

TEST(RefusalRuns, TakesTwoInARowForARunOnceChanceIsKnownToBeSmall) {
  RefusalRuns runs;
  EXPECT_EQ(runs.on_refusal(request(500, {}, 9)).refusals, 0);
  const RefusalRuns::Run run = runs.on_refusal(request(501, {}, 8));
  EXPECT_EQ(run.refusals, 2);
  EXPECT_EQ(run.position, 9);
}

TEST(RefusalRuns, SeldomTakesChanceForARun) {
  for (const double chance : {0.01, 0.1, 0.3}) {
    RefusalRuns runs;
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
    int found = 0;
    for (std::uint64_t number = 1; number <= 100'000; ++number) {
      found += std::bernoulli_distribution(chance)(random) && runs.on_refusal(request(number)).refusals > 0 ? 1 : 0;
    }
    EXPECT_LT(found, 200) << chance;
  }
}

TEST(Pause, ProbesLessAndLessOftenButEveryFourSeconds) {
  Pause pause;
  pause.begin(request(1), refusal_of(request(1)), 2, 10ms);
  EXPECT_EQ(pause.ready_at(), kStart + 12ms);
  Duration wait{};
  for (std::uint64_t number = 2; number < 30; ++number) {
    EXPECT_EQ(pause.is_long(), number >= 4);
    const Sent probe = request(number, pause.ready_at() - kStart);
    pause.on_send(probe);
    pause.on_refusal(probe, refusal_of(probe));
    EXPECT_GE(pause.ready_at() - probe.at, std::exchange(wait, pause.ready_at() - probe.at));
  }
  EXPECT_EQ(wait, 4002ms);
}

TEST(Pause, EndsWhenAProbeIsNotRefusedInTime) {
  Pause pause;
  pause.begin(request(1), refusal_of(request(1), 10s), 0, 10ms);
  EXPECT_EQ(pause.ready_at(), kStart + 10002ms);
  pause.on_send(request(2, 11s));
  EXPECT_EQ(pause.ready_at(), kStart + 11003ms);
  EXPECT_EQ(pause.on_send(request(3, 11003ms)), 11001ms);
  EXPECT_FALSE(pause.is_on());
}

TEST(Allowance, IsTheSeatsThatWereTakenAndThenTriesForMore) {
  Allowance allowance;
  allowance.on_answer(request(1, {}, 8), 8, kStart + 1s);
  allowance.on_full({2, 9}, request(20, 1s, 9));
  EXPECT_EQ(allowance.in_flight(), 8);
  EXPECT_EQ(allowance.turn(request(21)), 0);
  std::uint64_t number = 20;
  while (allowance.in_flight() == 8) {
    allowance.on_send(request(++number));
  }
  EXPECT_LT(number, 60);
  allowance.on_answer(request(number, 2s, 9), 9, kStart + 3s);
  EXPECT_EQ(allowance.seats(), 10);
}

TEST(Allowance, IsTheRateThatPassedBetweenTwoRuns) {
  Allowance allowance;
  allowance.on_full({2, 1}, request(100, 1s));
  EXPECT_EQ(allowance.turn(request(101)), 0);
  allowance.on_full({2, 1}, request(300, 11s));
  EXPECT_NEAR(1 / allowance.turn(request(301)), 19.3, 0.1);
  EXPECT_EQ(allowance.in_flight(), SIZE_MAX);
}

TEST(Allowance, LearnsNothingFromOneOutageAndARateFromTwoAlike) {
  Allowance allowance;
  allowance.on_full({2, 1}, request(100, 2s));
  allowance.on_outage_end(8, request(101, 10s), kStart);
  EXPECT_EQ(allowance.turn(request(102)), 0);
  allowance.on_full({2, 1}, request(200, 12s));
  allowance.on_outage_end(8, request(201, 20s), kStart);
  EXPECT_NEAR(1 / allowance.turn(request(202)), 9.3, 0.1);
}

TEST(RefusalControl, LetsOneRefusalBeAndPausesAfterTwoRuns) {
  RefusalControl control(500);
  std::uint64_t number = 500;
  const auto refuse = [&] {
    Sent sent = request(++number);
    control.on_send(sent, 1, 0);
    return control.on_refusal(sent, refusal_of(sent), false, 1);
  };
  EXPECT_FALSE(refuse());
  EXPECT_LE(control.ready_at(0), kStart + 2ms);
  for (int runs = 0; runs < 2; runs += refuse() ? 1 : 0) {
    EXPECT_LE(control.ready_at(0), kStart + 2ms);
  }
  EXPECT_EQ(control.ready_at(0), kStart + 502ms);
}

}  // namespace
}  // namespace sluice::testing
