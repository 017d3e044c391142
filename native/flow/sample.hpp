#pragma once

// All that flow control is told of a request.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "clock.hpp"
#include "outcome.hpp"
#include "tokens.hpp"

namespace sluice {

struct Sent {
  TimePoint at;
  std::size_t rows = 0;
  // The tuner's batch size when these rows were read; 0 where the user has fixed it.
  std::size_t tuned_rows = 0;
  Tokens cost;
  // It holds rows as they were read, and is not a part of one that failed. A fresh one has not failed itself either.
  bool is_batch = false;
  bool is_fresh = false;

  // FlowControl::on_send() sets these: its number among the model's attempts, how many were in flight with it, the
  // tokens spent by then, and the tuner's round that it is a sample of, or 0.
  std::uint64_t number = 0;
  std::size_t position = 0;
  Tokens tokens_spent;
  std::uint64_t round = 0;
};

struct Ended {
  TimePoint at;
  AttemptOutcome outcome = AttemptOutcome::kSuccess;
  unsigned status = 0;
  Duration retry_after{};
  Timeouts timeouts;
  // The chance that its rows have been the only ones to fail by bad luck. A low one says nothing of the load.
  double chance_alone = 1;
  bool is_endpoint_ejected = false;
  // It is the first attempt of one row, which was split from others after a 429.
  bool is_last_split = false;
};

}  // namespace sluice
