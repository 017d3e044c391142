#pragma once

#include <iostream>

#include "checks.hpp"

namespace sluice::testing {

inline wire::StreamConfigT chatting(wire::StreamConfigT config) {
  config.protocol->name = "openai-chat";
  config.inputs.front()->type = Type::Text;
  return config;
}

// Neither figure is what the codec guesses.
inline Tokens uneven_usage(const Request& request) {
  return {std::floor(static_cast<double>(request.text.size()) / 3),
          static_cast<double>(5 + (std::hash<std::string>()(request.text) % 200))};
}

// Most prompts are of a few hundred bytes, and one in a hundred is twenty times that.
inline std::function<std::size_t(std::size_t)> uneven_prompts(std::uint32_t seed) {
  return [random = std::minstd_rand(seed)](std::size_t /*row*/) mutable {
    return static_cast<std::size_t>(std::min(std::lognormal_distribution(6.2, 1.3)(random), 30'000.0));
  };
}

// One server, and executors that are given only its URL and the rows that a request may hold.
class Job {
 public:
  Job(Server model, std::uint32_t seed) : world(seed), server(world.add_server(std::move(model))) {
    world.computes_scores = false;
    config = fixed(world, 1, 0);
  }

  void start(std::size_t rows = kUnlimited, int executors = 1) {
    config.is_alone = executors == 1;
    if (!config.is_alone) {
      world.relay_answers();
    }
    for (int i = 0; i < executors; ++i) {
      Executor& executor = world.add_executor();
      executors_.push_back(&executor);
      partitions_.push_back(&executor.start(config, 0, rows));
    }
  }

  // In seconds.
  double time_for(std::size_t rows) {
    start(rows);
    EXPECT_TRUE(world.run_until_done());
    EXPECT_EQ(partitions_.back()->rows_out, rows);
    return to_seconds(world.elapsed());
  }

  // The rows a second that the server finishes in the next stretch of time.
  double rate_in(Duration time) {
    const std::size_t before = server.served_rows;
    world.run_for(time);
    EXPECT_TRUE(std::ranges::none_of(partitions_, [](const Partition* each) { return each->failure.has_value(); }));
    return static_cast<double>(server.served_rows - before) / to_seconds(time);
  }

  [[nodiscard]] double refused_share() const {
    return static_cast<double>(server.refusals) / static_cast<double>(server.requests);
  }
  [[nodiscard]] std::size_t timeouts() const { return executors_.front()->aborted; }

  World world;
  Server& server;
  wire::StreamConfigT config;

 private:
  std::vector<Executor*> executors_;
  std::vector<Partition*> partitions_;
};

// SLUICE_FIGURES=1 prints what the tests measure.
inline double figure(const std::string& what, double value) {
  if (from_environment("SLUICE_FIGURES", 0) != 0) {
    std::cout << what << ": " << value << '\n';
  }
  return value;
}

}  // namespace sluice::testing
