#pragma once

#include <gtest/gtest.h>

#include "sample.hpp"

namespace sluice::testing {

using namespace std::chrono_literals;

constexpr TimePoint kStart{1h};
constexpr double kTimeout = 60;

// A batch of one row.
inline Sent request(std::uint64_t number, Duration after = {}, std::size_t position = 1) {
  return {.at = kStart + after,
          .rows = 1,
          .is_batch = true,
          .number = number,
          .position = position,
          .load = position,
          .total_weight = static_cast<double>(number)};
}

inline Ended refusal_of(const Sent& sent, Duration retry_after = {}) {
  return {.at = sent.at + 2ms, .kind = Ended::Kind::kRefusal, .retry_after = retry_after};
}

}  // namespace sluice::testing
