#pragma once

#include <optional>
#include <string>

#include "exchange.hpp"
#include "judge.hpp"

namespace sluice {

// Why an attempt failed.
struct Cause {
  Failure failure;
  std::string server_text;
  Address address;
  bool had_connected = false;
  // For a call that ran out of time in an outage: all calls' failures, which stand for its own.
  unsigned failures_of_others = 0;
  // How far the clock of a server that refused a signature is ahead of ours, where that is the reason.
  std::optional<Duration> clock_skew;
  // Of a host that a row or a reply has named.
  std::string origin;
};

Cause cause_of(const Exchange& failed, const Judgement& judgement);

}  // namespace sluice
