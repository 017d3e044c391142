#pragma once

// All that flow control is told of a request.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "clock.hpp"
#include "tokens.hpp"

namespace sluice {

struct Sent {
  TimePoint at;
  std::size_t rows = 0;
  // The tuned batch size when these rows were read, or 0 where it is fixed.
  std::size_t tuned_rows = 0;
  Tokens cost;
  // It holds rows as they were read, and is not a part of one that failed. A fresh one has not failed itself either.
  bool is_batch = false;
  bool is_fresh = false;

  // FlowControl::on_send() sets these: its number among the model's attempts, how many were in flight with it, how
  // many of those were not stragglers, and the tokens spent by then.
  std::uint64_t number = 0;
  std::size_t position = 0;
  std::size_t load = 0;
  Tokens tokens_spent;
  // What it is taken to use of a quota that is not stated, and the sum of those until then.
  double weight = 1;
  double total_weight = 0;
};

struct Ended {
  // A refusal is a 429 or a 503. An overflow is a connection that a server which has answered before left unanswered.
  enum class Kind : std::uint8_t { kAnswer, kRefusal, kOverflow, kTimeout, kOther };

  TimePoint at;
  Kind kind = Kind::kAnswer;
  Duration request_timeout{};
  Duration retry_after{};
  // Its rows fail again and again while others pass.
  bool is_suspect = false;
  // The most rows in an answer to any executor.
  std::size_t job_largest_answer = 0;
};

}  // namespace sluice
