#include "checks.hpp"
#include "log.hpp"

namespace sluice::testing {
namespace {

using Kind = Fault::Kind;

using Faults = OneExecutor;

TEST_F(Faults, AServiceThatNeverAnswersGetsStartupTimeout) {
  world.add_server({.faults = {{Kind::kRefuse}}});
  const wire::FailureT failure = failure_of(fixed(world, 10, 4), 1000);
  EXPECT_EQ(failure.kind, "connection");
  EXPECT_THAT(failure.message,
              ::testing::ContainsRegex("10.0.0.1/score could not be reached.*attempts?, at startupTimeout"));
  EXPECT_NEAR(to_seconds(world.elapsed()), 20, 0.1);
}

TEST_F(Faults, ANameThatIsNotFoundGetsStartupTimeout) {
  world.names["models"] = {};
  EXPECT_THAT(failure_of(stream_config({"models"}), 10).message, HasSubstr("not found: no such name"));
  EXPECT_NEAR(to_seconds(world.elapsed()), 20, 0.1);
}

TEST_F(Faults, ASlowFirstReplyIsNotAStartupFailure) {
  world.add_server({.request_time = 40s});
  EXPECT_TRUE(scores_all(fixed(world, 10, 1), 30));
}

TEST_F(Faults, AnOutageEndsAtRetryDeadlineWithItsLastCause) {
  world.add_server({.faults = {{Kind::kStatus, 50ms, 1000h, 503}}});
  const wire::FailureT failure = failure_of(keeping(fixed(world, 10, 4)), 10'000);
  EXPECT_EQ(failure.status, 503);
  EXPECT_THAT(failure.message,
              ::testing::ContainsRegex("after [0-9]+ attempts, at retryDeadline .300 s.*out of order"));
  EXPECT_NEAR(to_seconds(world.elapsed()), 300, 0.2);
}

TEST_F(Faults, NothingButRefusalsIsWarnedOfOnce) {
  world.add_server({.faults = {{Kind::kStatus, {}, 25s, 429}}});
  log::drain();
  EXPECT_TRUE(scores_all(fixed(world, 10, 4), 100));
  std::vector<log::Record> warnings = log::drain();
  std::erase_if(warnings, [](const log::Record& record) { return record.level != log::Level::kWarn; });
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_THAT(warnings[0].message, ::testing::ContainsRegex("/score has scored nothing for 10 s.*answered 429"));
}

TEST_F(Faults, AWrongCredentialOrPathFailsAtOnce) {
  Server& server = world.add_server();
  for (const unsigned status : {401, 403, 404, 405, 301}) {
    server.faults = {{Kind::kStatus, {}, 1000h, status}};
    EXPECT_EQ(failure_of(fixed(world, 10, 4), 1000).status, status);
  }
  EXPECT_LT(world.elapsed(), 10ms);
}

TEST_F(Faults, AWrongPathFailsATaskThatKeepsBadRowsAtStartupTimeout) {
  world.add_server({.faults = {{Kind::kStatus, {}, 1000h, 404}}});
  EXPECT_THAT(failure_of(keeping(fixed(world, 10, 4)), 1000).message, HasSubstr("Check the URL's path"));
  EXPECT_NEAR(to_seconds(world.elapsed()), 21, 1);
}

TEST_F(Faults, AModelThatRejectsEverythingFailsQuickly) {
  world.add_server({.faults = {{Kind::kStatus, {}, 1000h, 500}}});
  Partition& partition = run(fixed(world, 1000, 4), 1'000'000);
  EXPECT_THAT(partition.failure.value().message, HasSubstr("has scored nothing"));
  EXPECT_TRUE(partition.failed_row);
  EXPECT_LT(world.elapsed(), 5s);
  EXPECT_LT(world.requests(), 150);
  EXPECT_EQ(failure_of(keeping(fixed(world, 1000, 4)), 1'000'000).kind, "error-ratio");
}

TEST_F(Faults, BadFirstRowsDoNotCondemnANewModel) {
  world.add_server();
  world.bad_rows = {0, 1, 2};
  wire::StreamConfigT config = keeping(fixed(world, 1, 1));
  config.prefetch = 1;
  EXPECT_TRUE(scores_all(config, 10));
}

TEST_F(Faults, TheOnlyBatchOfANewModelIsHalvedToo) {
  world.add_server();
  world.bad_rows = {0, 77};
  EXPECT_TRUE(scores_all(keeping(fixed(world, 100, 4)), 100));
}

TEST_F(Faults, WithoutKeepTheErrorNamesTheBadRow) {
  world.add_server();
  world.bad_rows = {4321};
  Partition& partition = run(fixed(world, 1000, 4), 10'000);
  EXPECT_EQ(partition.failed_row, 4321);
  EXPECT_TRUE(partition.failure.value().blames_row);
}

TEST_F(Faults, ARowThatIsRefusedInAnOutageIsNotBlamedBesideABadOne) {
  // The good row is rejected at 260 ms.
  world.add_server({.request_time = 100ms, .jitter = 0, .faults = {{Kind::kStatus, 250ms, 1s, 400}}});
  world.bad_rows = {1};
  Partition& first = executor.start(keeping(fixed(world, 1, 4)), 0, 1);
  ASSERT_TRUE(world.run_until_done());
  Partition& bad = executor.start(keeping(fixed(world, 1, 4)), 1, 2);
  world.run_for(160ms);
  Partition& good = executor.start(keeping(fixed(world, 1, 4)), 2, 3);
  ASSERT_TRUE(world.run_until_done());
  EXPECT_TRUE(accounts_for_rows(world, first, 0, 1));
  EXPECT_TRUE(accounts_for_rows(world, bad, 1, 2));
  EXPECT_TRUE(accounts_for_rows(world, good, 2, 3));
}

TEST_F(Faults, ABrokenPodBehindABalancerGetsNoRowBlamed) {
  Server& server = world.add_server();
  ASSERT_TRUE(scores_all(fixed(world, 1, 1), 1));
  server.rejects_every = 2;
  EXPECT_TRUE(scores_all(keeping(fixed(world, 16, 1)), 500));
  EXPECT_TRUE(scores_all(keeping(fixed(world, 16, 8)), 500));
}

TEST_F(Faults, InstancesThatHangAtTheStartDoNotFailTheTask) {
  for (const Kind kind : {Kind::kHang, Kind::kDropPackets, Kind::kDropPackets, Kind::kHang}) {
    world.add_server({.faults = {{kind}}});
  }
  world.add_server();
  wire::StreamConfigT config = fixed(world, 10, 1);
  config.service->urls.back()->fallback = true;
  EXPECT_TRUE(scores_all(config, 10));
}

TEST_F(Faults, WaitingForATurnTakesNoneOfTheDeadline) {
  world.add_server({.request_time = 50s, .faults = {{Kind::kStatus, 330s, 390s, 429, 1, "Retry-After:70\n"}}});
  wire::StreamConfigT config = fixed(world, 1, 1);
  config.prefetch = 20;
  EXPECT_TRUE(scores_all(config, 20));
}

TEST_F(Faults, OneRowThatDrawsA413DoesNotShrinkLaterBatches) {
  Server& server = world.add_server({.bad_row_status = 413});
  world.bad_rows = {150};
  EXPECT_TRUE(scores_all(keeping(fixed(world, 100, 1)), 200));
  server.requests = 0;
  EXPECT_TRUE(scores_all(fixed(world, 100, 1), 100));
  EXPECT_EQ(server.requests, 1);
}

TEST_F(Faults, ARefusedCredentialGetsItsGraceAfterAnOutageToo) {
  world.add_server({.faults = {{Kind::kStatus, 20ms, 60s, 503}, {Kind::kStatus, 60s, 70s, 401}}});
  EXPECT_TRUE(scores_all(fixed(world, 10, 1), 100));
}

TEST_F(Faults, TooManyBadRowsFailTheTask) {
  world.add_server();
  for (std::size_t row = 200; row < 5000; row += 3) {
    world.bad_rows.insert(row);
  }
  EXPECT_EQ(failure_of(keeping(fixed(world, 100, 4)), 5000).kind, "error-ratio");
}

TEST_F(Faults, RetryAfterHoldsTheRequestThatGotItAndNoOther) {
  Server& server = world.add_server({.faults = {{Kind::kStatus, 20ms, 1000h, 429, 1, "Retry-After:7\n"}}});
  Partition& partition = executor.start(fixed(world, 10, 1), 0, 1000);
  while (server.faults.front().struck == 0) {
    world.run_for(10us);
  }
  server.faults.front().until = {};
  world.run_for(6900ms);
  EXPECT_EQ(server.scored_rows, 990);
  ASSERT_TRUE(world.run_until_done(200ms));
  EXPECT_TRUE(accounts_for_rows(world, partition, 0, 1000));
}

TEST_F(Faults, RetryAfterHoldsAllRequestsAfterARunOfRefusals) {
  Server& server = world.add_server({.faults = {{Kind::kStatus, 20ms, 1s, 429, 1, "Retry-After:7\n"}}});
  Partition& partition = executor.start(fixed(world, 10, 4), 0, 1000);
  world.run_for(50ms);
  const std::size_t requests = server.requests;
  EXPECT_LT(server.faults.front().struck, 20);
  world.run_for(6900ms);
  EXPECT_EQ(server.requests, requests);
  ASSERT_TRUE(world.run_until_done(1s));
  EXPECT_TRUE(accounts_for_rows(world, partition, 0, 1000));
}

TEST_F(Faults, TheLimitBehindA413IsRemembered) {
  Server& server = world.add_server({.largest_body = 1000});
  EXPECT_TRUE(scores_all(fixed(world, 1000, 4), 10'000));
  const std::size_t before = server.requests;
  // Only requests that are accepted take the server's time.
  server.busy_time = {};
  server.jitter = 0;
  EXPECT_TRUE(scores_all(fixed(world, 1000, 4), 10'000));
  EXPECT_EQ(server.busy_time / server.request_time, server.requests - before);
}

TEST_F(Faults, ABatchThatTimesOutIsRetriedSmaller) {
  Server& server = world.add_server({.request_time = 1ms, .row_time = 1us});
  world.after(500ms, nullptr, [&] { server.row_time = 2ms; });
  world.computes_scores = false;
  wire::StreamConfigT config = world.config();
  config.max_batch_bytes = 8000;
  config.request_timeout_ms = 2000;
  Partition& partition = executor.start(config, 0, kUnlimited);
  world.run_for(20s);
  const std::size_t timeouts = executor.aborted;
  const std::size_t rows = partition.rows_out;
  world.run_for(60s);
  EXPECT_GT(timeouts, 0);
  EXPECT_FALSE(partition.failure);
  EXPECT_GT(partition.rows_out, rows);
}

TEST_F(Faults, AnOutageOfTenSecondsCostsUnder400Requests) {
  world.add_server({.faults = {{Kind::kRefuse, 20ms, 10s}}});
  EXPECT_TRUE(scores_all(keeping(fixed(world, 100, 32)), 50'000));
  EXPECT_LT(world.requests(), 500 + 400);
  EXPECT_LT(world.elapsed(), 16s);
}

}  // namespace
}  // namespace sluice::testing
