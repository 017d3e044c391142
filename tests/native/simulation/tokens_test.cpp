// A chat model under a quota of tokens, with prompts of very uneven length.

#include "format.hpp"
#include "job.hpp"

namespace sluice::testing {
namespace {

using Says = Quota::Says;
using Kind = Quota::Kind;

class ChatJob {
 public:
  ChatJob(const Quota& quota, Duration latency, std::uint32_t seed)
      : world(seed),
        server(world.add_server({.workers = 256, .request_time = latency, .jitter = 0.6, .quota = quota})) {
    server.usage = uneven_usage;
    config = chatting(fixed(world, 0, 0));
    config.request_timeout_ms = 600'000;
  }

  Partition& start(Executor& executor, std::size_t rows = 100'000) {
    Partition& partition = executor.start(config, 0, rows);
    partition.padding = uneven_prompts(world.random());
    return partition;
  }

  // Of the quota, once the first minutes have emptied the bucket.
  double used_share(double per_minute) {
    world.run_for(2min);
    const double before = server.served_tokens;
    world.run_for(8min);
    return (server.served_tokens - before) / 8 / per_minute;
  }

  void expect_well_used(const std::string& name, double least = 0.9) {
    EXPECT_GE(figure(name + ", used", used_share(server.quota.amount)), least) << name;
    const double refused = static_cast<double>(server.refusals) / static_cast<double>(server.requests);
    EXPECT_LT(figure(name + ", refused", refused), 0.02) << name;
  }

  World world;
  Server& server;
  wire::StreamConfigT config;
};

Quota tokens(double per_minute, Kind kind, Says says) {
  return {.amount = per_minute, .period = 1min, .kind = kind, .says = says};
}

class TokenTuning : public ::testing::TestWithParam<std::uint32_t> {
 protected:
  template <typename Check>
  static void for_each_service(Says says, const Check& check) {
    for (const Kind kind : {Kind::kBucket, Kind::kWindow}) {
      for (const double amount : {90'000, 600'000}) {
        for (const Duration latency : {Duration(500ms), Duration(6s)}) {
          ChatJob job(tokens(amount, kind, says), latency, GetParam());
          check(job, formatted("{} tokens in a {}, takes {} s", amount, kind == Kind::kBucket ? "bucket" : "window",
                               to_seconds(latency)));
        }
      }
    }
  }
};

TEST_P(TokenTuning, FollowsTheServersHeaders) {
  for_each_service(Says::kRateLimit, [](ChatJob& job, const std::string& name) {
    job.start(job.world.add_executor(), 20'000);
    job.expect_well_used("stated, " + name, 0.93);
  });
}

TEST_P(TokenTuning, FollowsTheOption) {
  for_each_service(Says::kRetryAfter, [](ChatJob& job, const std::string& name) {
    job.config.max_tokens_per_minute = job.server.quota.amount;
    job.start(job.world.add_executor(), 20'000);
    job.expect_well_used("set, " + name);
  });
}

TEST_P(TokenTuning, SharesAStatedQuotaAmongExecutors) {
  for (const Kind kind : {Kind::kBucket, Kind::kWindow}) {
    ChatJob job(tokens(600'000, kind, Says::kRateLimit), 4s, GetParam());
    for (int i = 0; i < 10; ++i) {
      job.start(job.world.add_executor(), 10'000);
    }
    job.expect_well_used(kind == Kind::kBucket ? "ten on a bucket" : "ten on a window");
  }
}

// The server says no more than for any other 429, and each such row would need twenty of the quota's minutes.
TEST_P(TokenTuning, GivesItsOwnErrorToARowThatIsLargerThanTheQuota) {
  ChatJob job(tokens(5000, Kind::kWindow, Says::kRateLimit), 2s, GetParam());
  job.config = keeping(job.config);
  const std::set<std::size_t> large{3, 20, 21};
  Partition& partition = job.start(job.world.add_executor(), 60);
  partition.padding = [&](std::size_t row) { return large.contains(row) ? 300'000 : 600; };
  ASSERT_TRUE(job.world.run_until_done(10min));
  ASSERT_EQ(partition.outcomes.size(), 60);
  for (const Partition::Outcome& outcome : partition.outcomes) {
    EXPECT_EQ(outcome.error, large.contains(outcome.row) ? "rejected" : "") << outcome.row;
  }
}

TEST_P(TokenTuning, KeepsToItsLease) {
  ChatJob job({}, 3s, GetParam());
  job.config.leased = true;
  Executor& executor = job.world.add_executor();
  executor.lease(job.start(executor, 5000), {1000, 1000}, 1s, 2000);
  EXPECT_NEAR(figure("leased tokens, used", job.used_share(120'000)), 0.97, 0.02);
}

TEST(LeasedTokens, DoNotAllLeaveAtTheStart) {
  ChatJob job({}, 1s, 1);
  job.config.leased = true;
  for (int i = 0; i < 50; ++i) {
    Executor& executor = job.world.add_executor();
    Partition& partition = executor.start(job.config, 0, 1);
    partition.padding = [](std::size_t /*row*/) { return 12'000; };
    executor.lease(partition, {1000, 1000}, 1ms, 100'000.0 / 60 / 50);
    job.world.run_for(1234567ns);
  }
  job.world.run_for(10s);
  EXPECT_LT(job.server.served_tokens, 50'000);
}

INSTANTIATE_TEST_SUITE_P(Seeds, TokenTuning, ::testing::Values(1, 2));

}  // namespace
}  // namespace sluice::testing
