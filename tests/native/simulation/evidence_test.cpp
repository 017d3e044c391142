// Whose fault a failure is, whatever the server answers.

#include <ranges>

#include "checks.hpp"
#include "log.hpp"

namespace sluice::testing {
namespace {

using Kind = Fault::Kind;

class AnyAnswer : public OneExecutor, public ::testing::WithParamInterface<unsigned> {
 protected:
  wire::StreamConfigT config(std::uint32_t batch_size, std::uint32_t concurrency) {
    wire::StreamConfigT made = keeping(fixed(world, batch_size, concurrency));
    made.request_timeout_ms = 1000;
    return made;
  }
};

TEST_P(AnyAnswer, ToABadRowCostsTwoRequestsAHalvingAndAtMost6More) {
  world.add_server({.bad_row_status = GetParam()});
  for (std::size_t row = 0; row < 20'000; row += 1999) {
    world.bad_rows.insert(row);
  }
  // A quota too refuses some requests again and again, so a 429 takes more attempts, and more rows to tell.
  const bool is_like_a_quota = GetParam() == 429;
  const std::size_t batches = is_like_a_quota ? 1000 : 20;
  EXPECT_TRUE(scores_all(config(1000, 8), batches * 1000));
  EXPECT_LE(world.requests(), batches + (world.bad_rows.size() * ((2 * 10) + (is_like_a_quota ? 60 : 6))));
  EXPECT_LT(world.elapsed(), 90s);
}

TEST_P(AnyAnswer, ToTheLastRowOfAllIsItsErrorAfterFourAttemptsOrElseAnOutage) {
  world.add_server({.bad_row_status = GetParam()});
  world.bad_rows = {1};
  const Partition& partition = run(config(1, 1), 2);
  if (speaks_for_outage(GetParam())) {
    EXPECT_THAT(partition.failure.value().message, HasSubstr("at retryDeadline"));
    return;
  }
  EXPECT_TRUE(accounts_for_rows(world, partition, 0, 2));
  EXPECT_LE(world.requests(), 1 + 4);
  EXPECT_LT(world.elapsed(), GetParam() == 401 || GetParam() == 403 ? 21s : 7s);
}

TEST_P(AnyAnswer, ToOneRowIsItsErrorAfterFourAttemptsAtMostWhileOthersPass) {
  const Server& server = world.add_server({.request_time = 100ms, .bad_row_status = GetParam()});
  world.bad_rows = {20, 60, 100, 140, 180};
  EXPECT_TRUE(scores_all(config(1, 16), 2000));
  for (const auto& [row, sends] : server.sends) {
    const bool is_final = !world.bad_rows.contains(row) || is_plain_refusal(GetParam());
    EXPECT_LE(sends, is_final ? 1 : GetParam() == 429 ? 60 : 4) << "row " << row;
  }
}

TEST_P(AnyAnswer, ToALongRunOfRowsIsTheirError) {
  world.add_server({.bad_row_status = GetParam()});
  const std::size_t run = speaks_for_outage(GetParam()) || GetParam() == kNoAnswer ? 20 : 1500;
  for (std::size_t row = 0; row < run; ++row) {
    world.bad_rows.insert(15'000 + row);
  }
  EXPECT_TRUE(scores_all(config(1, 16), 40'000));
  EXPECT_TRUE(scores_all(config(100, 16), 40'000));
}

TEST_P(AnyAnswer, ToAnOversizedBatchHalvesItAndIsRemembered) {
  Server& server = world.add_server({.largest_body = 1000 * sizeof(float), .too_large_status = GetParam()});
  EXPECT_TRUE(scores_all(config(4096, 2), 100'000));
  server.oversized = server.requests = 0;
  EXPECT_TRUE(scores_all(config(4096, 2), 400'000));
  EXPECT_LT(server.oversized * 4, server.requests);
}

TEST_P(AnyAnswer, InAnOutageGetsNoRowBlamed) {
  world.add_server({.faults = {{Kind::kStatus, 20ms, 15s, GetParam()}}});
  EXPECT_TRUE(scores_all(config(100, 32), 50'000));
  // After a 413, smaller batches are tried for a while.
  EXPECT_LT(world.requests(), 500 + (GetParam() == 413 ? 700 : 500));
  // So soon after the start, a long spell of 429 is just what a quota by the minute looks like.
  EXPECT_LT(world.elapsed(), GetParam() == 429 ? 60s : 21s);
}

TEST_P(AnyAnswer, InAColdStartGetsNoRowBlamed) {
  world.add_server({.faults = {{Kind::kStatus, {}, 15s, GetParam()}}});
  EXPECT_TRUE(scores_all(config(100, 32), 50'000));
  EXPECT_LT(world.requests(), 500 + 500);
  EXPECT_LT(world.elapsed(), 21s);
}

TEST_P(AnyAnswer, AtRandomGetsNoRowBlamed) {
  Server& server = world.add_server();
  ASSERT_TRUE(scores_all(config(1, 1), 1));
  // A row's first 4xx is believed, unless a request that got one has been seen to pass.
  server.faults = {{Kind::kStatus, {}, 1000h, GetParam(), is_plain_refusal(GetParam()) ? 0.02 : 0}};
  ASSERT_TRUE(scores_all(config(64, 1), 20'000));
  for (const double share : {0.02, 0.3, 0.6}) {
    server.faults = {{Kind::kStatus, {}, 1000h, GetParam(), share}};
    EXPECT_TRUE(scores_all(config(1, 1), 300)) << share;
    EXPECT_TRUE(scores_all(config(4, 16), 2000)) << share;
  }
}

INSTANTIATE_TEST_SUITE_P(Statuses, AnyAnswer, ::testing::ValuesIn(kAnyAnswer), ::testing::PrintToStringParamName());

using RealServers = OneExecutor;

TEST_F(RealServers, AQueryOfOnlyBadRowsSendsNoRowOfAnEarlierOne) {
  const Server& server = world.add_server({.bad_row_status = 404});
  ASSERT_TRUE(scores_all(fixed(world, 1, 0), 1));
  world.bad_rows = {1, 2};
  const Partition& later = executor.start(keeping(fixed(world, 1, 0)), 1, 3);
  ASSERT_TRUE(world.run_until_done(5s));
  EXPECT_TRUE(accounts_for_rows(world, later, 1, 3));
  EXPECT_EQ(server.sends.at(0), 1);
}

TEST_F(RealServers, ARerunOfOnlyBadRowsEndsSoonAfterStartupTimeout) {
  Server& server = world.add_server();
  for (std::size_t row = 1; row <= 5000; ++row) {
    world.bad_rows.insert(row);
  }
  for (const unsigned status : {404, 500}) {
    server.bad_row_status = status;
    ASSERT_TRUE(scores_all(fixed(world, 1, 0), 1));
    wire::StreamConfigT config = keeping(fixed(world, 1, 16));
    config.max_error_ratio = 1;
    const Partition& rerun = executor.start(config, 1, 5001);
    ASSERT_TRUE(world.run_until_done(status == 404 ? 30s : 10min)) << status;
    EXPECT_TRUE(accounts_for_rows(world, rerun, 1, 5001));
  }
}

TEST_P(AnyAnswer, InALongOutageGetsNoRowOfALaterSmallTaskBlamed) {
  world.add_server({.faults = {{Kind::kStatus, 1s, 2min, GetParam()}}});
  wire::StreamConfigT small = config(1, 4);
  small.query = 1;
  std::size_t harmed = 0;
  for (std::size_t first = 0; first < 2000; first += 20) {
    const Partition& task = executor.start(small, first, first + 20);
    ASSERT_TRUE(world.run_until_done());
    harmed += !task.failure && !accounts_for_rows(world, task, first, first + 20) ? 1 : 0;
  }
  EXPECT_LE(harmed, 1) << "Only the task that ends as the outage begins has no way to tell.";
}

TEST_F(RealServers, AMinuteOf500sNearTheEndOfASmallTableGetsNoRowBlamed) {
  world.add_server({.faults = {{Kind::kStatus, 60ms, 60s, 500}}});
  EXPECT_TRUE(scores_all(keeping(fixed(world, 1, 4)), 100));
}

TEST_F(RealServers, TheLastRowsOfABatchThatHangGetTheirErrors) {
  world.add_server({.bad_row_status = kNoAnswer});
  world.bad_rows = {60, 61, 62, 63};
  EXPECT_TRUE(scores_all(keeping(fixed(world, 16, 0)), 64));
}

TEST_F(RealServers, ATailOfBadRowsGetsItsErrors) {
  Server& server = world.add_server();
  for (std::size_t row = 4700; row < 5000; ++row) {
    world.bad_rows.insert(row);
  }
  for (const unsigned status : {404, 500}) {
    server.bad_row_status = status;
    EXPECT_TRUE(scores_all(keeping(fixed(world, 1, 8)), 5000)) << status;
    EXPECT_TRUE(scores_all(keeping(fixed(world, 100, 8)), 5000)) << status;
  }
}

TEST_F(RealServers, BatchesThatAllHoldABadRowAreHalved) {
  world.add_server({.bad_row_status = 422});
  for (std::size_t row = 50; row < 20'000; row += 100) {
    world.bad_rows.insert(row);
  }
  EXPECT_TRUE(scores_all(keeping(fixed(world, 1000, 8)), 20'000));
  EXPECT_LT(world.elapsed(), 15s);
}

TEST_F(RealServers, AModelThatRejectsEverythingIsFoundOutAfterFewRequests) {
  world.add_server({.faults = {{Kind::kStatus, {}, 1000h, 400}}});
  wire::StreamConfigT config = keeping(fixed(world, 1000, 4));
  config.startup_timeout_ms = 1000;
  EXPECT_EQ(failure_of(config, 100'000).kind, "error-ratio");
  EXPECT_LT(world.requests(), 400);
}

TEST_F(RealServers, AndSoItIsByATaskThatIsSlowToLookAtItsReplies) {
  world.add_server({.faults = {{Kind::kStatus, {}, 1000h, 400}}});
  wire::StreamConfigT config = keeping(fixed(world, 1000, 4));
  config.startup_timeout_ms = 1000;
  const Partition& partition = executor.start(config, 0, 100'000);
  executor.looks_every = 20ms;
  ASSERT_TRUE(world.run_until_done());
  EXPECT_EQ(partition.failure.value().kind, "error-ratio");
  EXPECT_LT(world.requests(), 400);
}

TEST_F(RealServers, OtherRowsAreTheEvidence) {
  const Server& server = world.add_server({.request_time = 1s});
  world.bad_rows = {20};
  EXPECT_TRUE(scores_all(keeping(fixed(world, 1, 32)), 2000));
  EXPECT_EQ(server.scored_rows, 1999);
}

TEST_F(RealServers, AQuotaGetsNoRowBlamed) {
  world.add_server({.quota = {.amount = 2}});
  EXPECT_TRUE(scores_all(keeping(fixed(world, 1, 1)), 200));
  EXPECT_TRUE(scores_all(keeping(fixed(world, 1, 8)), 200));
}

TEST_F(RealServers, FirstRowsThatAreAllBadGetTheirErrorsAndAWarning) {
  world.add_server({.bad_row_status = 422});
  for (std::size_t row = 0; row < 300; ++row) {
    world.bad_rows.insert(row);
  }
  log::drain();
  EXPECT_TRUE(scores_all(keeping(world.config()), 1));
  EXPECT_THAT(log::drain(), ::testing::Contains(::testing::Field(&log::Record::message, HasSubstr("scored nothing"))));
  EXPECT_TRUE(scores_all(keeping(world.config()), 300));
  EXPECT_LT(world.elapsed(), 45s);
}

TEST_F(RealServers, AModelThatScalesFromZeroGetsRetryDeadline) {
  Server& server = world.add_server({.faults = {{Kind::kStatus, {}, 75s, 503}}});
  EXPECT_TRUE(scores_all(world.config(), 1000));
  wire::StreamConfigT other = world.config();
  other.protocol->model = "other";
  server.faults = {{Kind::kHang, {}, world.elapsed() + 75s}};
  EXPECT_TRUE(scores_all(other, 1000));
}

TEST_F(RealServers, AFirstBatchThatOutlastsTheTimeoutIsSentInParts) {
  world.add_server({.row_time = 10s});
  EXPECT_TRUE(scores_all(world.config(), 30));
}

TEST_F(RealServers, ASilentRowGetsItsErrorWhereOneTimeoutTakesMostOfTheDeadline) {
  world.add_server({.bad_row_status = kNoAnswer});
  world.bad_rows = {3};
  wire::StreamConfigT config = keeping(fixed(world, 1, 4));
  config.request_timeout_ms = 180'000;
  EXPECT_TRUE(scores_all(config, 5));
}

TEST_F(RealServers, OneWrongUrlOfThreeGetsAWarning) {
  world.add_server({.faults = {{Kind::kStatus, {}, 1000h, 404}}});
  world.add_server();
  world.add_server();
  for (int job = 0; job < 20; ++job) {
    log::drain();
    wire::StreamConfigT config = fixed(world, 10, 0);
    config.protocol->model = std::to_string(job);
    EXPECT_TRUE(scores_all(config, 1000));
    EXPECT_THAT(log::drain(), ::testing::Contains(::testing::Field(&log::Record::message, HasSubstr("answered 404"))));
  }
}

TEST_F(RealServers, A500ToTheMetadataRequestIsRetried) {
  const Server& server = world.add_server({.faults = {{Kind::kStatus, {}, 10ms, 500}}});
  EXPECT_TRUE(scores_all(with_text_and_metadata(world.config()), 1));
  EXPECT_EQ(server.metadata_replies, 1);
}

TEST_F(RealServers, ALookupThatHangsHoldsUpNoOtherUrl) {
  world.add_server();
  world.hanging_names = {"lost"};
  EXPECT_TRUE(scores_all(stream_config({"lost", "10.0.0.1"}), 100));
  EXPECT_LT(world.elapsed(), 2s);
}

TEST_F(RealServers, MaxAttemptsHoldsForEveryRow) {
  Server& server =
      world.add_server({.faults = {{Kind::kStatus, {}, 1000h, 502, 0.2}, {Kind::kStaleConnection, {}, 1000h, 0, 0.2}}});
  world.bad_rows = {0, 50};
  for (const std::uint32_t most : {1, 2, 5}) {
    server.sends.clear();
    wire::StreamConfigT config = keeping(fixed(world, 8, 4));
    config.max_attempts = most;
    const Partition& partition = run(config, 400);
    EXPECT_EQ(partition.outcomes.size(), 400);
    EXPECT_EQ(std::ranges::max(server.sends | std::views::values), most);
  }
}

TEST_F(RealServers, ALongRowAtTheHeadDoesNotShrinkTheRequestsBehindIt) {
  const Server& server = world.add_server();
  Partition& partition = executor.start(keeping(with_text_and_metadata(fixed(world, 1000, 1))), 0, 1000);
  partition.padding = [](std::size_t row) { return row == 0 ? 2'000'000 : 0; };
  ASSERT_TRUE(world.run_until_done());
  EXPECT_EQ(partition.outcomes.at(0).error, "invalid");
  EXPECT_EQ(server.scored_rows, 999);
  EXPECT_EQ(server.requests - server.metadata_replies, 1);
}

TEST_F(RealServers, SkippedRowsAreNeitherSentNorBad) {
  const Server& server = world.add_server();
  wire::StreamConfigT config = fixed(world, 100, 4);
  config.skip_nulls = true;
  config.inputs.front()->required = false;
  Partition& partition = executor.start(config, 0, 2000);
  for (std::size_t row = 0; row < 2000; row += row < 100 ? 1 : 5) {
    partition.nulls.insert(row);
  }
  ASSERT_TRUE(world.run_until_done());
  EXPECT_EQ(server.scored_rows, 2000 - partition.nulls.size());
  ASSERT_EQ(partition.outcomes.size(), 2000);
  for (const Partition::Outcome& outcome : partition.outcomes) {
    EXPECT_EQ(outcome.error, partition.nulls.contains(outcome.row) ? "skipped" : "");
  }
}

TEST_F(RealServers, UnderALimitNoMoreIsReadAheadThanHasBeenTaken) {
  world.add_server();
  ASSERT_TRUE(scores_all(world.config(), 500'000));
  wire::StreamConfigT config = world.config();
  config.starts_small = true;
  const Partition& partition = executor.start(config, 0, 500'000);
  while (!partition.is_closed()) {
    world.run_for(1ms);
    ASSERT_LE(partition.next_row(), std::max<std::size_t>(8, 2 * partition.rows_out));
  }
  EXPECT_EQ(partition.rows_out, 500'000);
}

}  // namespace
}  // namespace sluice::testing
