// Streams that are fast enough for a block of rows to be many requests.

#include "checks.hpp"

namespace sluice::testing {
namespace {

class Blocks : public OneExecutor {
 protected:
  Server& server = world.add_server({.request_time = 200us, .jitter = 0.9});
};

TEST_F(Blocks, AreManyRequestsOfTheBatchSize) {
  const Partition& partition = run(fixed(world, 3, 16), 30'000);
  EXPECT_TRUE(accounts_for_rows(world, partition, 0, 30'000));
  EXPECT_EQ(server.requests, 10'000);
  EXPECT_GT(partition.largest_batch, 3 * 100);
}

TEST_F(Blocks, AreOneRequestWhereTheStreamIsSlowOrUnorderedOrHasAPrefetch) {
  wire::StreamConfigT config = fixed(world, 3, 16);
  config.ordered = false;
  EXPECT_EQ(run(config, 9000).largest_batch, 3);
  config.ordered = true;
  config.prefetch = 40;
  EXPECT_EQ(run(config, 9000).largest_batch, 3);
  config.prefetch = 0;
  server.request_time = 1s;
  EXPECT_EQ(run(config, 9000).largest_batch, 3);
}

TEST_F(Blocks, HoldBackNoRowBehindALaterOneThatHangs) {
  std::size_t served = 0;
  server.luck = [&](std::mt19937& /*random*/) { return ++served == 5000 ? 1e5 : 1; };
  const Partition& partition = executor.start(fixed(world, 1, 16), 0, 8000);
  world.run_for(2s);
  EXPECT_GT(partition.largest_batch, 100);
  EXPECT_EQ(partition.rows_out, 4999);
  EXPECT_TRUE(world.run_until_done());
  EXPECT_TRUE(accounts_for_rows(world, partition, 0, 8000));
}

TEST(BlocksWithFaults, AccountForEveryRow) {
  for (std::uint32_t seed = 0; seed < 12; ++seed) {
    World world(seed);
    const auto any = [&](std::size_t below) { return world.random() % below; };
    world.add_server({.request_time = 200us,
                      .luck = [](std::mt19937& random) { return random() % 500 == 0 ? 1000.0 : 1.0; },
                      .faults = {{.kind = Fault::Kind::kStatus, .status = 503, .share = 0.005}}});
    const auto batch_size = static_cast<std::uint32_t>(1 + any(5));
    const std::size_t rows = std::size_t{3000} * batch_size;
    Executor& executor = world.add_executor();
    const wire::StreamConfigT config = keeping(fixed(world, batch_size, 16));
    Partition& partition = executor.start(seed % 2 == 0 ? config : with_text_and_metadata(config), 0, rows);
    for (int i = 0; i < 20; ++i) {
      world.bad_rows.insert(any(rows));
      partition.nulls.insert(any(rows));
    }
    ASSERT_TRUE(world.run_until_done());
    EXPECT_TRUE(accounts_for_rows(world, partition, 0, rows)) << seed;
    EXPECT_GT(partition.largest_batch, 20 * batch_size) << seed;
    EXPECT_TRUE(holds_nothing(executor)) << seed;
  }
}

TEST_F(Blocks, StayWithinMaxMemoryWhenTheirRepliesTurnLarge) {
  constexpr std::size_t kLarge = 1'000'000;
  std::size_t served = 0;
  server.answer = [&](const Seen& /*seen*/) {
    ++served;
    return Reply{.status = 200, .body = std::string(served > 3000 && served < 3300 ? kLarge : 1, 'x')};
  };
  wire::StreamConfigT config = fixed(world, 1, 16);
  config.protocol->name = "json";
  config.protocol->single_row = true;
  config.protocol->reply_format = wire::ReplyFormat::Binary;
  config.outputs.front()->type = Type::Binary;
  config.max_memory = 8 * kLarge;
  world.computes_scores = false;
  const Partition& partition = run(config, 4000);
  EXPECT_EQ(partition.rows_out, 4000);
  EXPECT_GT(partition.largest_batch, 100);
  EXPECT_EQ(server.requests, 4000);
  EXPECT_LT(executor.most_bytes, 11 * kLarge);
}

}  // namespace
}  // namespace sluice::testing
