// `auto` on servers that misbehave in everyday ways.

#include "job.hpp"
#include "log.hpp"

namespace sluice::testing {
namespace {

using Kind = Fault::Kind;

class OrdinaryTuning : public ::testing::TestWithParam<std::uint32_t> {};

TEST_P(OrdinaryTuning, IsNotHeldUpByAShortListenQueue) {
  Job job({.workers = 16, .request_time = 20ms, .backlog = 5}, GetParam());
  job.start();
  EXPECT_GE(figure("share", job.rate_in(10s) / 800), 0.9);
}

TEST_P(OrdinaryTuning, KeepsItsPaceWhenSomeAreToldToWaitAtRandom) {
  Job job({.workers = 50, .request_time = 1s, .faults = {{Kind::kStatus, {}, 1000h, 429, 0.05, "Retry-After:1\n"}}},
          GetParam());
  job.start();
  EXPECT_GE(figure("rows a second", job.rate_in(1min)), 45);
}

TEST_P(OrdinaryTuning, StartsTheNextQueryAtFullSpeed) {
  Job job({.workers = 50, .request_time = 1s, .quota = {.amount = 2}}, GetParam());
  const double first = job.time_for(100);
  job.server.quota = {};
  EXPECT_LE(job.time_for(500) - first, 13);
}

TEST_P(OrdinaryTuning, ResumesWithinSecondsOfASpellOfRefusals) {
  for (const Duration from : {0s, 1s, 20s}) {
    Job job({.workers = 16, .request_time = 100ms, .faults = {{Kind::kStatus, from, from + 10s, 429}}}, GetParam());
    job.start();
    job.world.run_for(from + 15s);
    EXPECT_GE(job.rate_in(5s) / 160, 0.9);
  }
}

// Thousands of calls then wait to be retried, and no new row can be read before they have passed.
TEST_P(OrdinaryTuning, KeepsItsPaceAfterThousandsWereRefusedAtOnce) {
  Job job({.workers = 480, .request_time = 6ms, .jitter = 0, .admits = 480, .distance = 6ms}, GetParam());
  job.start();
  job.world.run_for(500ms);
  EXPECT_GE(figure("share", job.rate_in(500ms) / (480 / 0.012)), 0.9);
}

TEST_P(OrdinaryTuning, ForgetsAQuotaThatOnlyARefusalHasStated) {
  const std::string headers = "X-RateLimit-Remaining:0\nX-RateLimit-Reset:25\n";
  Job job({.workers = 16, .request_time = 100ms, .faults = {{Kind::kStatus, 2s, 2100ms, 429, 1, headers}}}, GetParam());
  job.start();
  job.world.run_for(30s);
  EXPECT_GE(job.rate_in(5s) / 160, 0.9);
}

TEST_P(OrdinaryTuning, FailsAtOnceWhenToldToWaitPastRetryDeadlineAndTriesAgainInTheNextQuery) {
  Job job({.faults = {{Kind::kStatus, {}, 1s, 429, 1, "Retry-After:40000\n"}}}, GetParam());
  Executor& executor = job.world.add_executor();
  const Partition& refused = executor.start(job.config, 0, 100);
  ASSERT_TRUE(job.world.run_until_done(10ms));
  EXPECT_THAT(refused.failure.value().message, HasSubstr("a wait of 40000 s, which is longer than retryDeadline"));
  job.world.run_for(1s);
  const Partition& next = executor.start(job.config, 0, 100);
  ASSERT_TRUE(job.world.run_until_done(1s));
  EXPECT_EQ(next.rows_out, 100);
}

TEST_P(OrdinaryTuning, KeepsItsPaceBesideRowsThatNeverAnswer) {
  World world(GetParam());
  const Server& server = world.add_server({.workers = 80, .request_time = 1s, .bad_row_status = kNoAnswer});
  for (std::size_t row = 50; row < 20'000; row += 100) {
    world.bad_rows.insert(row);
  }
  wire::StreamConfigT config = keeping(fixed(world, 1, 0));
  config.request_timeout_ms = 6000;
  world.add_executor().start(config, 0, 20'000);
  world.run_for(2min);
  EXPECT_GE(figure("rows a second", static_cast<double>(server.scored_rows) / 120), 0.9 * 80);
}

TEST_P(OrdinaryTuning, IsSeldomRefusedBySixSlots) {
  Job job({.request_time = 100ms, .row_time = 200us, .admits = 6}, GetParam());
  job.config.batch_size = 0;
  job.config.max_batch_bytes = 2500 * sizeof(float);
  job.start();
  EXPECT_GE(job.rate_in(30s) / (6 * 2500 / 0.6), 0.9);
  EXPECT_LE(figure("refused", job.refused_share()), 0.1);
}

// As nginx's limit_req. Halves of a refused batch would only use up more of the quota.
TEST_P(OrdinaryTuning, KeepsItsBatchesWholeUnderAQuotaOfRequests) {
  for (const unsigned status : {429, 503}) {
    for (int millis = 1; millis <= 20; ++millis) {
      Job job(
          {.request_time = 100ms, .quota = {.amount = 11, .period = 220ms, .status = status}, .distance = millis * 1ms},
          (100 * GetParam()) + millis);
      job.config.batch_size = 0;
      job.config.max_batch_bytes = 2500 * sizeof(float);
      EXPECT_GE(figure("share", 30 / job.time_for(30 * 50 * 2500)), 0.9) << status << ' ' << millis;
      EXPECT_LE(figure("requests", static_cast<double>(job.server.requests - job.server.refusals)), 1.02 * 30 * 50);
    }
  }
}

TEST_P(OrdinaryTuning, FailsNoTaskWhileOtherExecutorsTakeAllTheRoom) {
  for (const Server& server : {Server{.workers = 2, .request_time = 3s, .admits = 2},
                               Server{.workers = 2, .request_time = 3s, .admits = 2, .quota = {.status = 503}},
                               Server{.workers = 2, .request_time = 3s, .backlog = 5}}) {
    Job job(server, GetParam());
    job.start(100, 20);
    EXPECT_GE(job.rate_in(40min) * 3 / 2, 0.9);
    ASSERT_TRUE(job.world.run_until_done());
    EXPECT_EQ(job.server.delivered_rows, 20 * 100);
  }
}

TEST_P(OrdinaryTuning, FailsTheTasksOfAllExecutorsOnceNoneIsAnswered) {
  Job job({.workers = 2, .request_time = 3s, .admits = 2, .faults = {{Kind::kStatus, 1min, 1000h, 429}}}, GetParam());
  job.start(kUnlimited, 20);
  job.rate_in(350s);
  EXPECT_TRUE(job.world.run_until_done(5min));
}

TEST_P(OrdinaryTuning, EndsAShortJobOnASlowServiceInThreeRoundTrips) {
  for (const Duration latency : {1s, 10s, 30s}) {
    Job job({.workers = 500, .request_time = latency, .jitter = 0}, GetParam());
    EXPECT_LE(figure("round trips", job.time_for(500) / to_seconds(latency)), 3.1);
  }
}

TEST_P(OrdinaryTuning, LetsNoRequestTimeOutBehindItsOwn) {
  Job job({.workers = 1, .request_time = 10s}, GetParam());
  EXPECT_LE(job.time_for(100), 1050);
  EXPECT_EQ(job.server.requests, 100);
}

TEST_P(OrdinaryTuning, SaysOnceThatTasksAreTooSmall) {
  for (const std::size_t rows : {10, 1000}) {
    World world(GetParam());
    world.add_server({.workers = 100, .request_time = 500ms});
    Executor& executor = world.add_executor();
    wire::StreamConfigT config = fixed(world, 1, 0);
    config.query = 1;
    log::drain();
    for (std::size_t task = 0; task < 40; ++task) {
      executor.start(config, task * rows, (task + 1) * rows);
      ASSERT_TRUE(world.run_until_done());
    }
    const auto is_hint = [](const log::Record& record) { return record.message.find("coalesce") != std::string::npos; };
    EXPECT_EQ(std::ranges::count_if(log::drain(), is_hint), rows == 10 ? 1 : 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, OrdinaryTuning, ::testing::Values(1, 2));

}  // namespace
}  // namespace sluice::testing
