#include "checks.hpp"

namespace sluice::testing {
namespace {

using Kind = Fault::Kind;

class Sharing : public ::testing::Test {
 protected:
  Sharing() { world.computes_scores = false; }

  // Requests that each server gets in the next stretch of time.
  std::vector<std::size_t> requests_in(Duration time) {
    std::ranges::for_each(world.servers, [](Server& server) { server.requests = 0; });
    world.run_for(time);
    std::vector<std::size_t> requests;
    std::ranges::transform(world.servers, std::back_inserter(requests), &Server::requests);
    return requests;
  }

  World world;
  Executor& executor = world.add_executor();
};

using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::Lt;

TEST_F(Sharing, ASlowServerDoesNotHoldUpTheOthers) {
  for (const Duration time : {20ms, 20ms, 200ms}) {
    world.add_server({.workers = 4, .request_time = time});
  }
  Partition& partition = executor.start(fixed(world, 1, 16), 0, kUnlimited);
  world.run_for(5s);
  EXPECT_GE(partition.rows_out, 0.9 * 5 * (200 + 200 + 20));
}

class FleetOfTwo : public Sharing, public ::testing::WithParamInterface<Fault> {};

TEST_P(FleetOfTwo, EjectsAFailingServerAndBringsItBack) {
  world.add_server({.request_time = 200ms});
  world.add_server({.request_time = 200ms, .faults = {GetParam()}});
  wire::StreamConfigT config = fixed(world, 10, 8);
  config.request_timeout_ms = 1000;
  Partition& partition = executor.start(config, 0, kUnlimited);
  world.run_for(5s);
  EXPECT_THAT(requests_in(5s), ElementsAre(Gt(170), Lt(6)));
  world.run_for(4s);
  EXPECT_THAT(requests_in(2s), ElementsAre(Gt(25), Gt(25)));
  EXPECT_FALSE(partition.failure);
}

INSTANTIATE_TEST_SUITE_P(Kinds, FleetOfTwo,
                         ::testing::Values(Fault{Kind::kRefuse, 1s, 10s}, Fault{Kind::kDropPackets, 1s, 10s},
                                           Fault{Kind::kHang, 1s, 10s}, Fault{Kind::kStatus, 1s, 10s, 400},
                                           Fault{Kind::kStatus, 1s, 10s, 500}, Fault{Kind::kStatus, 1s, 10s, 503}));

TEST_F(Sharing, ProbesOfADeadServerLeaveMostOfALowRateToTheRows) {
  world.add_server();
  world.add_server({.faults = {{Kind::kRefuse}}});
  wire::StreamConfigT config = fixed(world, 1, 1);
  config.max_requests_per_second = 0.25;
  Partition& partition = executor.start(config, 0, kUnlimited);
  world.run_for(400s);
  EXPECT_THAT(requests_in(400s), ElementsAre(Gt(85), Gt(5)));
  EXPECT_FALSE(partition.failure);
}

TEST_F(Sharing, RareProbesReachEveryEjectedServer) {
  world.add_server();
  for (const Duration outage : {Duration(1000h), Duration(1000h), Duration(60s), Duration(60s)}) {
    world.add_server({.faults = {{Kind::kRefuse, {}, outage}}});
  }
  wire::StreamConfigT config = fixed(world, 1, 1);
  config.max_requests_per_second = 1;
  executor.start(config, 0, kUnlimited);
  world.run_for(120s);
  EXPECT_THAT(requests_in(100s), ElementsAre(Gt(20), Lt(10), Lt(10), Gt(20), Gt(20)));
}

TEST_F(Sharing, ANameStandsForAllItsAddresses) {
  for (int i = 0; i < 3; ++i) {
    world.add_server({.request_time = 500ms});
  }
  world.names["models"] = {"10.0.0.1", "10.0.0.2"};
  executor.start(stream_config({"models"}), 0, kUnlimited);
  EXPECT_THAT(requests_in(1s), ElementsAre(Gt(0), Gt(0), 0));
}

TEST_F(Sharing, AFixedConcurrencyLeavesAnotherModelOfTheHostTuned) {
  const Server& server = world.add_server({.workers = 4, .request_time = 100ms});
  wire::StreamConfigT other = fixed(world, 1, 500);
  other.protocol->model = "other";
  executor.start(other, 0, kUnlimited, 1h);
  executor.start(fixed(world, 1, 0), 1'000'000, kUnlimited);
  world.run_for(2min);
  EXPECT_GT(server.served_rows, 4000);
  EXPECT_LT(server.largest_queue, 50);
}

TEST_F(Sharing, ANameIsLookedUpAgainAndAFailedLookupChangesNothing) {
  for (int i = 0; i < 2; ++i) {
    world.add_server({.request_time = 500ms});
  }
  world.names["models"] = {"10.0.0.1"};
  wire::StreamConfigT config = stream_config({"models"});
  config.concurrency = 2;
  executor.start(config, 0, kUnlimited);
  world.run_for(1s);
  world.names["models"] = {"10.0.0.2"};
  world.run_for(30s);
  world.names["models"] = {};
  EXPECT_THAT(requests_in(60s), ElementsAre(0, Gt(200)));
}

TEST_F(Sharing, AnotherZoneIsUsedOnlyWhileTheOwnOneFails) {
  world.add_server({.request_time = 100ms});
  world.add_server({.request_time = 100ms, .faults = {{Kind::kRefuse, 2s, 5s}}});
  wire::StreamConfigT config = fixed(world, 10, 4);
  config.service->urls[0]->fallback = true;
  executor.start(config, 0, kUnlimited);
  EXPECT_THAT(requests_in(1900ms), ElementsAre(0, Gt(60)));
  EXPECT_THAT(requests_in(3s), ElementsAre(Gt(90), Lt(20)));
  world.run_for(3s);
  EXPECT_THAT(requests_in(2s), ElementsAre(0, Gt(60)));
}

TEST_F(Sharing, TasksShareThePoolFairlyUnderTheSmallestLimit) {
  world.add_server({.request_time = 50ms});
  Partition& first = executor.start(fixed(world, 1, 64), 0, kUnlimited);
  Partition& second = executor.start(fixed(world, 1, 4), 0, kUnlimited);
  Partition& third = executor.start(fixed(world, 1, 0), 0, kUnlimited);
  world.run_for(3s);
  EXPECT_EQ(executor.most_in_flight, 4);
  EXPECT_THAT((std::vector{first.rows_out, second.rows_out, third.rows_out}), ::testing::Each(Gt(70)));
}

TEST_F(Sharing, AStalledTaskReadsNoMoreAndHoldsUpNoOther) {
  world.add_server({.request_time = 50ms});
  Partition& stalled = executor.start(fixed(world, 1, 8), 0, kUnlimited, 1000h);
  Partition& running = executor.start(fixed(world, 1, 8), 0, kUnlimited);
  world.run_for(3s);
  EXPECT_EQ(stalled.next_row(), 1);
  EXPECT_GT(running.rows_out, 0.9 * 3 * 8 * 20);
}

TEST_F(Sharing, OneModelsOutageLeavesAnotherOnTheSameServerAlone) {
  world.add_server({.request_time = 50ms, .faults = {{Kind::kStatus, 100ms, 200ms, 503, 1, "Retry-After:60\n"}}});
  executor.start(fixed(world, 1, 4), 0, kUnlimited);
  world.run_for(1s);
  wire::StreamConfigT other = fixed(world, 1, 4);
  other.service->urls[0]->target = "/other";
  Partition& partition = executor.start(other, 0, 40);
  world.run_for(1s);
  EXPECT_EQ(partition.rows_out, 40);
}

TEST_F(Sharing, ModelsBehindOneUrlPauseApart) {
  world.add_server({.request_time = 50ms, .faults = {{Kind::kStatus, 100ms, 200ms, 429, 1, "Retry-After:60\n"}}});
  executor.start(fixed(world, 1, 4), 0, kUnlimited);
  world.run_for(1s);
  std::vector others(3, fixed(world, 1, 4));
  others[0].protocol->model = "other";
  others[1].protocol->params = R"({"model":"other"})";
  others[2].credentials = std::make_unique<wire::CredentialsT>(wire::CredentialsT{.identity = "header.x-model=other"});
  for (const wire::StreamConfigT& other : others) {
    const Partition& partition = executor.start(other, 0, 40);
    world.run_for(1s);
    EXPECT_EQ(partition.rows_out, 40);
  }
}

TEST_F(Sharing, EachUrlIsAskedForMetadataUnderItsOwnPathAndKey) {
  world.computes_scores = true;
  const Server& east = world.add_server({.faults = {{Kind::kStatus, {}, 1000h, 503}}});
  const Server& west = world.add_server({.faults = {{Kind::kStatus, {}, 1000h, 503}}});
  wire::StreamConfigT config = world.config();
  config.protocol->name = "kserve-v2";
  config.service->urls[0]->target = "/east/v2/models/m/infer?key=AAA";
  config.service->urls[1]->target = "/west/v2/models/m/versions/2/infer?key=BBB";
  executor.start(config, 0, 1);
  world.run_for(5s);
  EXPECT_THAT(east.targets, ElementsAre("/east/v2/models/m?key=AAA"));
  EXPECT_THAT(west.targets, ElementsAre("/west/v2/models/m/versions/2?key=BBB"));
}

TEST_F(Sharing, RatesHoldForAllTasksTogether) {
  world.add_server();
  wire::StreamConfigT config = fixed(world, 10, 8);
  config.max_requests_per_second = 50;
  executor.start(config, 0, kUnlimited);
  executor.start(config, 0, kUnlimited);
  EXPECT_NEAR(requests_in(4s)[0], 200, 2);
  config.max_rows_per_second = 100;
  executor.start(config, 0, kUnlimited);
  EXPECT_NEAR(requests_in(4s)[0], 40, 2);
}

}  // namespace
}  // namespace sluice::testing
