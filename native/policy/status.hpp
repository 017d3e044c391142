#pragma once

#include <cstdint>

#include "clock.hpp"
#include "exchange.hpp"

namespace sluice {

// What an attempt's end says about the request and the server.
enum class Signal : std::uint8_t {
  kSuccess,
  kRejection,
  kTooLarge,
  kThrottled,
  kUnavailable,
  kTimeout,
  kNotFound,
  kUnauthorized,
  kFinal,
};

Signal signal_of(const Exchange& ended);

// How long a reply's Retry-After asks to wait; zero without a readable one. A date is measured from the reply's own
// Date where it has one, so that the two clocks need not agree.
Duration retry_after(const Reply& reply, WallTime now);

}  // namespace sluice
