// `auto` under a quota that it is not told of.

#include "format.hpp"
#include "job.hpp"

namespace sluice::testing {
namespace {

using Says = Quota::Says;

std::string describe(const Quota& quota, Duration latency) {
  return formatted("{} {} in a {} of {} s, says {}, takes {} s", quota.amount, quota.counts_rows ? "rows" : "requests",
                   quota.kind == Quota::Kind::kBucket ? "bucket" : "window", to_seconds(quota.period),
                   static_cast<int>(quota.says), to_seconds(latency));
}

void expect_well_used(Job& job, const std::string& name, Duration time, double least_of_stated = 0.97) {
  const Quota& quota = job.server.quota;
  const double used = job.rate_in(time) * to_seconds(quota.period) / quota.amount;
  const bool is_stated = quota.says == Says::kRateLimit;
  EXPECT_GE(figure(name + ", used", used), is_stated ? least_of_stated : 0.9) << name;
  EXPECT_LT(figure(name + ", refused", job.refused_share()), is_stated ? 0.01 : 0.1) << name;
}

class QuotaTuning : public ::testing::TestWithParam<std::uint32_t> {
 protected:
  static void check(const Quota& quota, Duration latency, Duration time) {
    Job job({.workers = kUnlimited, .request_time = latency, .quota = quota}, GetParam());
    job.config.batch_size = quota.counts_rows ? 0 : 1;
    job.start();
    expect_well_used(job, describe(quota, latency), time);
  }
};

template <typename Check>
void for_each_kind(std::initializer_list<Says> manners, const Check& check_one) {
  for (const auto kind : {Quota::Kind::kBucket, Quota::Kind::kWindow}) {
    for (const Says says : manners) {
      for (const Duration period : {1s, 60s}) {
        check_one(Quota{.amount = to_seconds(period), .period = period, .kind = kind, .says = says});
      }
    }
  }
}

Quota times(Quota quota, double rate) {
  quota.amount *= rate;
  return quota;
}

TEST_P(QuotaTuning, UsesAQuotaOfRequests) {
  for_each_kind({Says::kNothing, Says::kRetryAfter, Says::kRateLimit}, [&](const Quota& quota) {
    check(times(quota, 10), 100ms, 10min);
    check(times(quota, 20), 2s, 10min);
  });
}

TEST_P(QuotaTuning, RefusalsAreFewInAShortJobToo) {
  // Without jitter, replies come back all at once.
  for (const double jitter : {0.0, 0.001, 0.1}) {
    const Quota quota{.amount = 20, .period = 1s, .kind = Quota::Kind::kBucket};
    Job job({.workers = kUnlimited, .request_time = 2s, .quota = quota}, GetParam());
    job.server.jitter = jitter;
    EXPECT_LE(figure("short job, seconds", job.time_for(2000)), (1.1 * 102) + (6 * 2));
    EXPECT_LT(figure("short job, refused", job.refused_share()), 0.1);
  }
}

TEST_P(QuotaTuning, UsesAQuotaOfRows) {
  for_each_kind({Says::kNothing, Says::kRetryAfter}, [&](Quota quota) {
    quota.counts_rows = true;
    check(times(quota, 2000), 200ms, 20min);
  });
}

// An hour's job would take minutes to simulate, so its start is judged apart. SLUICE_MINUTES=60 judges it whole.
TEST(Crowd, FiftyExecutorsShareAQuota) {
  const std::chrono::minutes whole(from_environment("SLUICE_MINUTES", 0));
  for_each_kind({Says::kNothing, Says::kRetryAfter, Says::kRateLimit}, [&](Quota quota) {
    quota = times(quota, quota.period == 1s ? 200 : 50);
    Job job({.workers = kUnlimited, .request_time = 1s, .quota = quota}, 1);
    job.start(kUnlimited, 50);
    // Fifty clocks that know nothing of one another cannot fill a second's window to the brim.
    const bool is_tight = quota.period == 1s && quota.kind == Quota::Kind::kWindow;
    if (whole == 0min) {
      job.world.run_for(3min);
      EXPECT_LT(job.server.refusals, 50 * (is_tight && quota.says != Says::kRateLimit ? 105 : 100))
          << describe(quota, 1s);
      job.server.requests = job.server.refusals = 0;
    }
    expect_well_used(job, describe(quota, 1s), std::max(whole, 4min), is_tight ? 0.95 : 0.97);
  });
}

// Their first requests alone are a queue of over three times requestTimeout.
TEST(Crowd, WaitsInAQueueThatOtherExecutorsShowToBeMoving) {
  Job job({.workers = 1, .request_time = 20s}, 1);
  job.start(kUnlimited, 10);
  EXPECT_GE(job.rate_in(30min) * 20, 0.95);
  EXPECT_EQ(job.server.delivered_rows, job.server.served_rows);
}

// The first answer comes after startupTimeout, and most executors have not had a connection by then.
TEST(Crowd, WaitsForAListenQueueThatOtherExecutorsFill) {
  Job job({.workers = 1, .request_time = 25s}, 1);
  job.server.backlog = 5;
  job.start(kUnlimited, 20);
  EXPECT_GE(job.rate_in(20min) * 25, 0.95);
}

TEST(Crowd, KeepsItsPlaceWhenOneRequestHangsAmongRefusals) {
  Job job({.workers = 1, .request_time = 8s}, 1);
  job.server.admits = 1;
  job.server.faults.push_back({.kind = Fault::Kind::kHang, .share = 0.01});
  job.start(kUnlimited, 20);
  EXPECT_GE(job.rate_in(30min) * 8, 0.9);
}

TEST(Crowd, GivesUpOnAnAddressThatNoExecutorCanReach) {
  World world;
  world.add_server({.faults = {{Fault::Kind::kDropPackets, {}, 1h}}});
  world.relay_answers();
  const Partition& first = world.add_executor().start(world.config(), 0, 10);
  const Partition& second = world.add_executor().start(world.config(), 10, 20);
  world.run_for(25s);
  EXPECT_TRUE(first.failure && second.failure);
}

// Each retry waits a second, in which a hundred other requests can be answered.
TEST_P(QuotaTuning, FillsTheSlotsOfRequestsThatAreToldToWait) {
  Job job({.workers = 16, .request_time = 20ms}, GetParam());
  job.server.faults.push_back({Fault::Kind::kStatus, {}, 1h, 503, 0.25, "Retry-After:1\n"});
  job.start();
  EXPECT_GE(figure("share", job.rate_in(20s) / 800), 0.9);
}

TEST(Crowd, StillGivesUpOnARequestThatHangs) {
  Job job({.workers = 64, .request_time = 20s, .faults = {{Fault::Kind::kHang, {}, 1ms}}}, 1);
  job.config.concurrency = 4;
  job.start(kUnlimited, 1);
  job.world.run_for(1s);
  job.start(kUnlimited, 2);
  job.world.run_for(57s);
  EXPECT_EQ(job.timeouts(), 0);
  job.world.run_for(25s);
  EXPECT_GT(job.timeouts(), 0);
}

TEST(Crowd, FindsTheBatchSizeThoughEachExecutorHasFewAnswers) {
  Job job({.workers = 2, .request_time = 500ms, .row_time = 2ms}, 1);
  job.config.batch_size = 0;
  job.start(kUnlimited, 40);
  job.world.run_for(2min);
  EXPECT_GE(figure("share", job.rate_in(3min) / 1000), 0.5);
}

TEST_P(QuotaTuning, WaitsAsLongAsItIsToldWhileTheJobAdvances) {
  Job job({.quota = {.amount = 3, .period = 4min, .kind = Quota::Kind::kWindow, .says = Says::kRetryAfter}},
          GetParam());
  EXPECT_LE(job.time_for(30), 10 * 240);
}

INSTANTIATE_TEST_SUITE_P(Seeds, QuotaTuning, ::testing::Values(1, 2));

}  // namespace
}  // namespace sluice::testing
