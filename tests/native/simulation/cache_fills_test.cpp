// One request fills a server's cache of prompts, and the others wait for it.

#include "job.hpp"

namespace sluice::testing {
namespace {

class RubricJob : public Job {
 public:
  explicit RubricJob(std::uint32_t seed = 1) : Job({.workers = 256, .request_time = 2s}, seed) {
    server.answer = [](const Seen& /*seen*/) {
      return Reply{200, {}, R"({"content":[{"text":"1"}],"stop_reason":"end_turn"})"};
    };
    world.computes_scores = true;
    config = fixed(world, 0, 64);
    config.protocol->name = "anthropic";
    config.protocol->system = std::string(2000, 'r');
    config.protocol->marks_prompts = true;
    config.inputs.front()->type = Type::Text;
    config.keep_failed_rows = true;
  }

  std::vector<Partition*> start_tasks(std::size_t tasks, std::size_t rows) {
    std::vector<Partition*> started;
    started.reserve(tasks);
    for (std::size_t task = 0; task < tasks; ++task) {
      started.push_back(&executor.start(config, task * rows, (task + 1) * rows));
    }
    return started;
  }

  Executor& executor = world.add_executor();
};

TEST(CacheFills, OneRequestGoesFirstWheneverTheCacheIsCold) {
  RubricJob job;
  for (const Duration pause : {Duration(0s), Duration(6min), Duration(1min)}) {
    job.world.run_for(pause);
    const std::size_t before = job.server.requests;
    job.start_tasks(4, 100);
    job.world.run_for(1500ms);
    EXPECT_EQ(job.server.requests - before, pause == 1min ? 64 : 1);
    job.world.run_for(1s);
    EXPECT_GT(job.server.requests - before, 32);
    EXPECT_TRUE(job.world.run_until_done());
    EXPECT_EQ(job.server.requests - before, 400);
  }
}

TEST(CacheFills, GoOnWhenTheFirstTaskIsKilled) {
  RubricJob job;
  Partition& killed = job.executor.start(job.config, 100, 200);
  job.world.run_for(100ms);
  const Partition& other = *job.start_tasks(1, 100).front();
  job.world.run_for(100ms);
  killed.close();
  EXPECT_TRUE(job.world.run_until_done(1min));
  EXPECT_EQ(other.rows_out, 100);
  EXPECT_EQ(job.server.requests, 101);
}

TEST(CacheFills, HoldUpNoRowWhateverBecomesOfTheFirst) {
  using enum Fault::Kind;
  for (const Fault& fault :
       {Fault{.kind = kRefuse}, Fault{.kind = kHang}, Fault{.kind = kReset}, Fault{.kind = kStatus, .status = 429},
        Fault{.kind = kStatus, .status = 500}, Fault{.kind = kStatus, .status = 503}}) {
    for (std::uint32_t seed = 1; seed <= 5; ++seed) {
      RubricJob job(seed);
      job.server.faults = {fault};
      job.server.faults.front().until = 3s;
      const std::vector<Partition*> tasks = job.start_tasks(3, 20);
      ASSERT_TRUE(job.world.run_until_done(10min)) << fault.status;
      for (const Partition* task : tasks) {
        EXPECT_EQ(std::ranges::count(task->outcomes, "", &Partition::Outcome::error), 20) << fault.status;
      }
    }
  }
}

}  // namespace
}  // namespace sluice::testing
