// `auto` on services that take seconds and serve many at once.

#include "format.hpp"
#include "job.hpp"

namespace sluice::testing {
namespace {

class SlowTuning : public ::testing::TestWithParam<std::uint32_t> {
 protected:
  // The job's time over the most that it may take: 1.1 times that of a concurrency that fits, and six round trips.
  double overtime(const std::string& name, const Server& server, std::size_t rows, std::uint32_t batch_size = 1) {
    Job best(server, GetParam());
    best.config.concurrency = std::min({server.workers, server.admits, std::size_t{4096}});
    best.config.prefetch = 65536;
    Job untuned(server, GetParam());
    untuned.config.batch_size = batch_size;
    const double trip = to_seconds(server.request_time + server.row_time);
    const double allowed = (1.1 * figure(name + ", best", best.time_for(rows))) + (6 * trip);
    const double took = figure(name + ", auto", untuned.time_for(rows));
    EXPECT_EQ(untuned.timeouts(), 0) << name;
    return took / allowed;
  }
};

TEST_P(SlowTuning, FillsAnyWidthWithinSixRoundTrips) {
  for (const Duration latency : {50ms, 2000ms, 10'000ms}) {
    for (const std::size_t slots : {1, 7, 64, 256, 2000}) {
      for (const bool refuses : {false, true}) {
        const std::string name = formatted("{} s, {} slots{}", to_seconds(latency), slots, refuses ? ", refusing" : "");
        const Server server{.workers = slots, .request_time = latency, .admits = refuses ? slots : kUnlimited};
        Job job(server, GetParam());
        job.start();
        // Steps that could not end in a timeout are too small for this one.
        const bool is_late = latency == 10s && slots == 2000;
        job.world.run_for((is_late ? 7 : 6) * latency);
        EXPECT_GE(figure(name + ", busy", static_cast<double>(job.server.working) / slots), 0.9) << name;
        EXPECT_LE(overtime(name, server, slots * 10), is_late ? 1.06 : 1) << name;
      }
    }
  }
}

// Nearer to the timeout, the steps must be smaller.
TEST_P(SlowTuning, FillsAnyWidthWithinNineRoundTripsAtAQuarterOfTheTimeout) {
  for (const std::size_t slots : {1, 2, 7, 64, 2000}) {
    Job job({.workers = slots, .request_time = 14s}, GetParam());
    job.start();
    job.world.run_for(9 * 14s);
    EXPECT_GE(figure("at 14 s", job.rate_in(30 * 14s) * 14 / slots), 0.9) << slots;
    EXPECT_EQ(job.timeouts(), 0) << slots;
  }
}

TEST_P(SlowTuning, FillsAWideServiceThatTakesAMinute) {
  Job job({.workers = 256, .request_time = 60s}, GetParam());
  job.config.request_timeout_ms = 600'000;
  job.start();
  job.world.run_for(6min);
  EXPECT_GE(job.rate_in(30min), 0.9 * 256 / 60);
}

TEST_P(SlowTuning, GrowsBatchesAlongWhereTheyCostNothing) {
  Job job({.workers = 256, .request_time = 1s}, GetParam());
  job.config.batch_size = 0;
  job.config.max_batch_bytes = 1000 * sizeof(float);
  job.start();
  job.world.run_for(7s);
  EXPECT_GE(figure("share", job.rate_in(10s) / (256 * 1000)), 0.9);
}

TEST_P(SlowTuning, IsNotSlowedByUnevenAnswers) {
  const auto log_normal = [](std::mt19937& random) { return std::lognormal_distribution(0.0, 0.6)(random); };
  const auto straggling = [](std::mt19937& random) { return std::bernoulli_distribution(0.01)(random) ? 30.0 : 1; };
  EXPECT_LE(overtime("log-normal", {.workers = 256, .request_time = 3s, .luck = log_normal}, 3000), 1.2);
  EXPECT_LE(overtime("long log-normal", {.workers = 256, .request_time = 3s, .luck = log_normal}, 30'000), 1.1);
  EXPECT_LE(overtime("narrow log-normal", {.workers = 16, .request_time = 3s, .luck = log_normal}, 2000), 1.1);
  EXPECT_LE(overtime("stragglers", {.workers = 256, .request_time = 1s, .luck = straggling}, 5000), 1.2);
  EXPECT_LE(overtime("a cost for each row", {.workers = 256, .request_time = {}, .row_time = 500ms}, 5000, 0), 1);
}

TEST_P(SlowTuning, IsNotSlowedByRefusalsThatHaveNothingToDoWithLoad) {
  for (const unsigned status : {429, 503}) {
    for (const double share : {0.01, 0.05}) {
      Server server{.workers = 256, .request_time = 1s};
      const double without = Job(server, GetParam()).time_for(30'000);
      server.faults = {{Fault::Kind::kStatus, {}, 1000h, status, share}};
      const std::string name = formatted("{} of {}", share, status);
      EXPECT_LE(figure(name, Job(server, GetParam()).time_for(30'000) / without), 1.2) << name;
    }
  }
}

TEST_P(SlowTuning, IsNotWornDownByRefusalsThatSlowingDownDoesNotEnd) {
  Job job({.workers = 32, .request_time = 2s, .faults = {{Fault::Kind::kStatus, {}, 1000h, 429, 0.3}}}, GetParam());
  job.start();
  EXPECT_GE(figure("three in ten refused", job.rate_in(30min) / 16), 0.8);
}

TEST_P(SlowTuning, IsBackSoonAfterASpellOfRefusals) {
  for (const Duration latency : {100ms, 3000ms}) {
    for (const unsigned status : {429, 503}) {
      Job job({.workers = 64, .request_time = latency, .faults = {{Fault::Kind::kStatus, 60s, 90s, status}}},
              GetParam());
      job.start();
      job.world.run_for(90s + std::max<Duration>(5s, 3 * latency));
      EXPECT_GE(figure("after a spell", job.rate_in(10 * latency) * to_seconds(latency) / 64), 0.9) << status;
    }
  }
}

TEST_P(SlowTuning, IsBackSoonAfterALongSpellInItsFirstSecond) {
  Job job({.workers = 16, .request_time = 100ms, .faults = {{Fault::Kind::kStatus, 150ms, 4min, 429}}}, GetParam());
  job.start();
  job.world.run_for(4min + 5s);
  EXPECT_GE(figure("after an early spell", job.rate_in(10s) / 160), 0.9);
}

TEST_P(SlowTuning, GoesOnAtAnotherUrlWhileOneSaysToWait) {
  Job job({.workers = 16, .request_time = 100ms}, GetParam());
  job.world.add_server(
      {.faults = {
           {Fault::Kind::kStatus, {}, 1000h, 429, 1, "Retry-After:100\nRateLimit:limit=9, remaining=0, reset=100\n"}}});
  job.config = fixed(job.world, 1, 0);
  job.start();
  EXPECT_GE(figure("at the other", job.rate_in(1min) / 160), 0.9);
}

// With 429 they look like a quota by the minute that others use up, and are paced as one.
TEST_P(SlowTuning, IsNotStoppedBySpellsThatComeEveryMinute) {
  for (const auto& [status, least] : {std::pair{503U, 0.9}, {429U, 0.3}}) {
    Server server{.workers = 16, .request_time = 500ms};
    for (Duration from = 50s; from < 20min; from += 1min) {
      server.faults.push_back({Fault::Kind::kStatus, from, from + 10s, status});
    }
    Job job(server, GetParam());
    job.start();
    EXPECT_GE(figure("between spells", job.rate_in(20min) / (32 * 50.0 / 60)), least) << status;
  }
}

TEST_P(SlowTuning, DoesNotGrowWhileALeaseHoldsItBack) {
  World world(GetParam());
  world.add_server({.workers = kUnlimited, .request_time = 50ms});
  Executor& executor = world.add_executor();
  wire::StreamConfigT config = fixed(world, 1, 0);
  config.leased = true;
  executor.lease(executor.start(config, 0, 1000), {1, 1e6}, 10ms);
  ASSERT_TRUE(world.run_until_done());
  executor.start(fixed(world, 1, 0), 0, 1000);
  world.run_for(40ms);
  EXPECT_GT(executor.in_flight, 0);
  EXPECT_LE(executor.in_flight, 3);
}

TEST_P(SlowTuning, NeverFloodsOneWorker) {
  Job job({.workers = 1, .request_time = 10s}, GetParam());
  job.config.batch_size = 0;
  job.start();
  EXPECT_GT(figure("rows a second", job.rate_in(20min)), 10);
  EXPECT_EQ(job.timeouts(), 0);
}

TEST_P(SlowTuning, KeepsBatchesShortWhereLongerOnesGainLittle) {
  for (const std::size_t workers : {1, 4}) {
    for (const Duration row_time : {20us, 60us, 1000us}) {
      Job job({.workers = workers, .request_time = 2ms, .row_time = row_time}, GetParam());
      job.config.batch_size = 0;
      EXPECT_GE(figure("share", 30 / job.time_for(workers * (30s / row_time))), 0.9) << workers;
    }
  }
}

// The first reply is all that is known of a service at first, and it may be anywhere in the range.
TEST(VariedLatencyTuning, DoesNotDependOnTheFirstRepliesLuck) {
  for (std::uint32_t seed = 1; seed <= 40; ++seed) {
    Job job({.workers = 256, .request_time = 6s, .jitter = 2.0 / 3}, seed);
    job.config.request_timeout_ms = seed % 2 == 0 ? 600'000 : 120'000;
    EXPECT_LE(figure("2 to 10 s, seconds", job.time_for(6000)), (1.1 * 146) + (6 * 6)) << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, SlowTuning, ::testing::Values(1, 2, 3));

}  // namespace
}  // namespace sluice::testing
