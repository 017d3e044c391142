#pragma once

#include <gmock/gmock.h>

#include <cstdlib>

#include "world.hpp"

namespace sluice::testing {

using ::testing::HasSubstr;

inline std::uint32_t from_environment(const char* name, std::uint32_t otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is one thread
  return text != nullptr ? std::stoul(text) : otherwise;
}

// A status that says that the request is wrong, and neither to wait nor to log in.
inline bool is_plain_refusal(unsigned status) {
  return std::set<unsigned>{400, 403, 404, 405, 413, 422}.contains(status);
}

inline bool speaks_for_outage(unsigned status) { return status == 429 || status == 502 || status == 503; }

// Each row from `first` until `end` came out once, in order, with its own score or its own error.
inline ::testing::AssertionResult accounts_for_rows(const World& world, const Partition& partition, std::size_t first,
                                                    std::size_t end) {
  if (partition.failure) {
    return ::testing::AssertionFailure() << "failed at " << to_seconds(world.elapsed())
                                         << " s: " << partition.failure->message;
  }
  if (world.replays > 0) {
    return ::testing::AssertionFailure() << world.replays << " rows were sent after their answer or their task";
  }
  if (partition.outcomes.size() != end - first) {
    return ::testing::AssertionFailure() << partition.outcomes.size() << " rows came out of " << end - first;
  }
  for (std::size_t row = first; row < end; ++row) {
    const Partition::Outcome& outcome = partition.outcomes[row - first];
    const bool is_right = partition.nulls.contains(row) ? outcome.error == "invalid"
                          : world.bad_rows.contains(row)
                              ? !outcome.error.empty() && outcome.error != "invalid"
                              : outcome.error.empty() && outcome.score == score_of(static_cast<float>(row));
    if (outcome.row != row || !is_right) {
      return ::testing::AssertionFailure() << "row " << outcome.row << " in place " << row << " has the score "
                                           << outcome.score << " and the error '" << outcome.error << "'";
    }
  }
  return ::testing::AssertionSuccess();
}

inline ::testing::AssertionResult holds_nothing(const Executor& executor) {
  const wire::GaugesT held = executor.runtime.gauges();
  if (held.streams == 0 && held.requests == 0 && held.connections == 0 && held.bytes == 0) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << held.streams << " streams, " << held.requests << " requests, "
                                       << held.connections << " connections, " << held.bytes << " bytes";
}

inline wire::StreamConfigT fixed(const World& world, std::uint32_t batch_size, std::uint32_t concurrency) {
  wire::StreamConfigT config = world.config();
  config.batch_size = batch_size;
  config.concurrency = concurrency;
  return config;
}

inline wire::StreamConfigT keeping(wire::StreamConfigT config) {
  config.keep_failed_rows = true;
  return config;
}

inline wire::StreamConfigT with_text_and_metadata(wire::StreamConfigT config) {
  config.protocol->name = "tensorflow";
  config.inputs.front()->type = Type::Text;
  for (const auto& url : config.service->urls) {
    url->target = "/v1/models/m:predict";
  }
  return config;
}

class OneExecutor : public ::testing::Test {
 protected:
  Partition& run(wire::StreamConfigT config, std::size_t rows) {
    Partition& partition = executor.start(std::move(config), 0, rows);
    EXPECT_TRUE(world.run_until_done());
    EXPECT_TRUE(holds_nothing(executor));
    return partition;
  }

  ::testing::AssertionResult scores_all(wire::StreamConfigT config, std::size_t rows) {
    return accounts_for_rows(world, run(std::move(config), rows), 0, rows);
  }

  wire::FailureT failure_of(wire::StreamConfigT config, std::size_t rows) {
    return run(std::move(config), rows).failure.value_or(wire::FailureT{});
  }

  World world;
  Executor& executor = world.add_executor();
};

}  // namespace sluice::testing
