// A stream whose rows another one can take.

#include "checks.hpp"

namespace sluice::testing {
namespace {

class WithSubstitute : public OneExecutor {
 protected:
  wire::StreamConfigT config() {
    wire::StreamConfigT made = keeping(fixed(world, 1, 0));
    made.has_substitute = true;
    return made;
  }
};

class WithSubstituteOnAnyAnswer : public WithSubstitute, public ::testing::WithParamInterface<unsigned> {};

TEST_P(WithSubstituteOnAnyAnswer, AnOutageEndsItWithinSecondsAndLaterStreamsAtOnce) {
  world.add_server({.request_time = 100ms, .faults = {{Fault::Kind::kStatus, 1s, 1000h, GetParam()}}});
  const auto failure = run(config(), 100'000).failure;
  ASSERT_TRUE(failure.has_value());
  EXPECT_GT(world.elapsed(), 5s) << failure->message;
  EXPECT_LT(world.elapsed(), 10s);
  const Duration before = world.elapsed();
  EXPECT_TRUE(run(config(), 100'000).failure.has_value());
  EXPECT_LT(world.elapsed() - before, 1s);
}

TEST_P(WithSubstituteOnAnyAnswer, AShortOutageIsWaitedOut) {
  world.add_server({.request_time = 100ms, .faults = {{Fault::Kind::kStatus, 1s, 2s, GetParam()}}});
  EXPECT_TRUE(scores_all(config(), 3000));
}

INSTANTIATE_TEST_SUITE_P(Statuses, WithSubstituteOnAnyAnswer, ::testing::Values(kResetAnswer, 401, 500, 502, 503),
                         ::testing::PrintToStringParamName());

TEST_F(WithSubstitute, AServerThatRefusesConnectionsEndsItWithinSeconds) {
  world.add_server({.faults = {{Fault::Kind::kRefuse}}});
  EXPECT_TRUE(run(config(), 100).failure.has_value());
  EXPECT_LT(world.elapsed(), 5s);
}

TEST_F(WithSubstitute, AServerThatGoesSilentEndsItAfterOneTimeout) {
  world.add_server({.faults = {{Fault::Kind::kHang, 1s}}});
  EXPECT_TRUE(run(config(), 10'000'000).failure.has_value());
  EXPECT_LT(world.elapsed(), 65s);
}

TEST_F(WithSubstitute, AQuotaIsNoOutage) {
  world.add_server({.quota = {.amount = 20, .period = 1min, .kind = Quota::Kind::kWindow}});
  EXPECT_TRUE(scores_all(config(), 70));
}

TEST_F(WithSubstitute, RefusalsWithoutEndAreAnOutageAndEndLaterStreamsAtOnce) {
  world.add_server({.request_time = 100ms, .faults = {{Fault::Kind::kStatus, 1s, 1000h, 429}}});
  EXPECT_TRUE(run(config(), 100'000).failure.has_value());
  EXPECT_GT(world.elapsed(), 100s);
  const Duration before = world.elapsed();
  EXPECT_TRUE(run(config(), 100'000).failure.has_value());
  EXPECT_LT(world.elapsed() - before, 10s);
}

TEST_F(WithSubstitute, WithAPeerItDoesNotWaitForAQuota) {
  world.add_server({.quota = {.amount = 20, .period = 1min, .kind = Quota::Kind::kWindow}});
  wire::StreamConfigT with_peer = config();
  with_peer.has_peer = true;
  EXPECT_TRUE(run(with_peer, 70).failure.has_value());
  EXPECT_LT(world.elapsed(), 15s);
}

TEST_F(WithSubstitute, ASlowModelWithBadRowsAtTheStartIsNoOutage) {
  world.add_server({.request_time = 30s});
  world.bad_rows = {0, 1, 2};
  EXPECT_TRUE(scores_all(config(), 200));
}

}  // namespace
}  // namespace sluice::testing
