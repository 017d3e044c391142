#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "call_state.hpp"
#include "credentials.hpp"
#include "exchange.hpp"
#include "memory_charge.hpp"
#include "stated_quota.hpp"

namespace sluice {

struct Endpoint;

// One send of a call.
struct Attempt : Exchange {
  std::shared_ptr<Endpoint> endpoint;
  TimePoint sent_at;
  TimePoint times_out_at;
  TimePoint ended_at;
  // The pause that the reply asks for.
  Duration retry_after{};
  // Where the reply redirects to within the same origin, or empty.
  std::string redirect;
  // Where an error has been replaced by the one that it stands for: its own status and name.
  std::string came_as;
  std::optional<WallTime> signed_at;
  Credentials::Refusal refusal;
  // The endpoint's counts when it was sent.
  Witnesses witnesses_before;
  // It has never failed, so its end is evidence about its endpoint.
  bool is_witness = false;
  // Its number among the endpoint's attempts, and how many of those were in flight before it.
  std::uint64_t place = 0;
  std::size_t load = 0;

  // The tokens that a budget holds for it, until its reply is read.
  double reserved = 0;
  MemoryCharge memory;
  // Above 0 while the reply is not being read: the size that there is no memory for.
  std::size_t awaited_bytes = 0;
  TimePoint paused_at;
  bool was_dropped = false;

  QuotaHeaders quota;
  // Its number among the model's attempts, how many were in flight with it, and the tokens spent by then.
  std::uint64_t number = 0;
  std::size_t position = 0;
  Tokens tokens_spent;
  // The tuner's round that it is a sample of, or 0.
  std::uint64_t round = 0;
  // Sent to learn whether its endpoint works.
  bool is_health_check = false;
  bool is_repeat = false;
};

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
};

// A request through all its attempts. The task thread and the I/O thread own it in turn.
class Call {
 public:
  explicit Call(CallSpec what, const CallState& first = {}) : spec(std::move(what)), state_(first) {}

  [[nodiscard]] const CallState& state() const { return state_; }

  Phase apply(const CallEvent& event, const Evidence& evidence, TimePoint now) {
    state_ = next_state(spec, state_, event, evidence, now);
    return state_.phase;
  }

  const CallSpec spec;
  // The last one.
  Attempt attempt;
  // That of the last failure.
  std::shared_ptr<const Cause> cause;

 private:
  CallState state_;
};

inline bool is_witness(const Call& call) { return call.spec.purpose == Purpose::kBatch && call.state().failures == 0; }

using CallPtr = std::unique_ptr<Call>;

}  // namespace sluice
