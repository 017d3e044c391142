// `auto` against the most that each simulated server can score, over 30 s from a cold pool.

#include "checks.hpp"

namespace sluice::testing {
namespace {

// The default byte cap holds this many rows of 100 floats.
constexpr double kCappedRows = 2500;

class Tuning : public ::testing::TestWithParam<std::uint32_t> {
 protected:
  Tuning() { world.computes_scores = false; }

  wire::StreamConfigT untuned(std::uint64_t timeout_ms = 60'000) {
    wire::StreamConfigT config = world.config();
    config.max_batch_bytes = kCappedRows * sizeof(float);
    config.request_timeout_ms = timeout_ms;
    return config;
  }

  // Runs two tasks for 30 s.
  double rows_a_second(const wire::StreamConfigT& config) {
    const Partition& one = executor.start(config, 0, kUnlimited);
    const Partition& other = executor.start(config, 0, kUnlimited);
    world.run_for(30s);
    EXPECT_FALSE(one.failure || other.failure);
    return static_cast<double>(one.rows_out + other.rows_out) / 30;
  }

  World world{GetParam()};
  Executor& executor = world.add_executor();
};

TEST_P(Tuning, FillsADistantService) {
  world.add_server({.workers = 64, .request_time = 400ms});
  const Partition& partition = executor.start(untuned(), 0, kUnlimited);
  world.run_for(120s);
  EXPECT_GE(partition.rows_out / (120 / 0.4 * 64 * kCappedRows), 0.9);
  EXPECT_LE(executor.most_in_flight, 9 * 64);
  EXPECT_LE(executor.in_flight, 200);
}

TEST_P(Tuning, GivesAGpuLargeBatchesAndAShortQueue) {
  const Server& server = world.add_server({.workers = 1, .request_time = 20ms, .row_time = 5us});
  EXPECT_GE(rows_a_second(untuned()) / (kCappedRows / 0.0325), 0.9);
  EXPECT_LE(server.largest_queue, 12);
}

TEST_P(Tuning, KeepsASlowModelBusyWithoutTimeouts) {
  world.add_server({.workers = 4, .request_time = 1ms, .row_time = 10ms});
  EXPECT_GE(rows_a_second(untuned(5000)) / 400, 0.9);
  EXPECT_EQ(executor.aborted, 0);
}

TEST_P(Tuning, StaysUnderAGatewaysLimit) {
  const Server& server = world.add_server({.request_time = 50ms, .admits = 8});
  EXPECT_GE(rows_a_second(untuned()) / (8 * kCappedRows / 0.05), 0.9);
  EXPECT_LT(server.refusals, 0.02 * static_cast<double>(server.requests));
}

TEST_P(Tuning, FollowsAFleetThatGrowsAndShrinks) {
  Server& server = world.add_server({.workers = 6, .request_time = 80ms});
  world.after(10s, nullptr, [&] { server.workers = 18; });
  world.after(20s, nullptr, [&] { server.workers = 6; });
  EXPECT_GE(rows_a_second(untuned()) / (10 * kCappedRows / 0.08), 0.88);
  EXPECT_LE(executor.in_flight, 18);
}

TEST_P(Tuning, IsNotMisledByUnevenLatency) {
  world.add_server({.workers = 16, .request_time = 200ms, .jitter = 0.9});
  const Partition& partition = executor.start(untuned(), 0, kUnlimited);
  world.run_for(60s);
  EXPECT_GE(partition.rows_out / (60 / 0.2 * 16 * kCappedRows), 0.8);
}

TEST_P(Tuning, StaysUnderABatchLimitThatIsNotCalled413) {
  world.add_server(
      {.workers = 16, .request_time = 100ms, .largest_body = 300 * sizeof(float), .too_large_status = 422});
  EXPECT_GE(rows_a_second(untuned()) / (16 * 300 / 0.1), 0.5);
}

TEST_P(Tuning, RecoversFromAModelThatBecomesSlower) {
  Server& server = world.add_server({.workers = 8, .request_time = 3s, .row_time = 2ms});
  const Partition& partition = executor.start(untuned(), 0, kUnlimited);
  world.run_for(3min);
  server.row_time = 20ms;
  world.run_for(15min);
  server.busy_time = {};
  world.run_for(5min);
  ASSERT_FALSE(partition.failure) << partition.failure->message;
  EXPECT_GE(to_seconds(server.busy_time) / (8 * 300), 0.8);
}

TEST_P(Tuning, CarriesOverToLaterTasks) {
  world.add_server({.workers = 8, .request_time = 100ms});
  executor.start(untuned(), 0, 1'000'000);
  ASSERT_TRUE(world.run_until_done());
  world.run_for(1min);
  executor.start(untuned(), 0, 8 * kCappedRows);
  EXPECT_TRUE(world.run_until_done(250ms));
}

TEST_P(Tuning, LeavesWhatTheUserHasSetAlone) {
  const Server& server = world.add_server({.request_time = 100ms});
  const Partition& partition = executor.start(fixed(world, 10, 3), 0, 3000);
  ASSERT_TRUE(world.run_until_done());
  EXPECT_EQ(partition.rows_out / server.requests, 10);
  EXPECT_EQ(executor.most_in_flight, 3);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Tuning, ::testing::Values(1, 2, 3));

// One request from each executor at a time would be a queue of 25 at each server, and 10 s of waiting.
// With whether the driver relays answers, which a vendor's Spark may not allow.
class LargeCrowd : public ::testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(Relay, LargeCrowd, ::testing::Bool());

TEST_P(LargeCrowd, FiveHundredExecutorsKeepTwentyServersBusyWithoutTimeouts) {
  World world;
  if (GetParam()) {
    world.relay_answers();
  }
  world.computes_scores = false;
  for (int i = 0; i < 20; ++i) {
    world.names["models"].push_back(world.add_server({.workers = 1, .request_time = 400ms, .row_time = 1ms}).ip);
  }
  std::vector<std::pair<Executor*, Partition*>> tasks;
  for (int i = 0; i < 500; ++i) {
    Executor& executor = world.add_executor();
    wire::StreamConfigT config = stream_config({"models"});
    config.is_alone = false;
    tasks.emplace_back(&executor, &executor.start(config, 0, kUnlimited));
    world.run_for(10ms);
  }
  world.run_for(120s);
  double timeouts = 0;
  std::vector<std::size_t> rows_before;
  rows_before.reserve(tasks.size());
  for (const auto& [executor, partition] : tasks) {
    rows_before.push_back(partition->rows_out);
  }
  world.run_for(180s);
  auto before = rows_before.begin();
  for (const auto& [executor, partition] : tasks) {
    ASSERT_FALSE(partition->failure) << partition->failure->message;
    ASSERT_GT(partition->rows_out, *before++) << "An executor starves.";
    timeouts += static_cast<double>(executor->aborted);
  }
  RecordProperty("timeouts", static_cast<int>(timeouts));
  RecordProperty("requests", static_cast<int>(world.requests()));
  EXPECT_LT(timeouts / static_cast<double>(world.requests()), 0.01);
  for (const Server& server : world.servers) {
    EXPECT_GE(to_seconds(server.busy_time) / to_seconds(world.elapsed()), 0.9);
  }
}

}  // namespace
}  // namespace sluice::testing
