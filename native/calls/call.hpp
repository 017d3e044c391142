#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "call_state.hpp"
#include "cause.hpp"
#include "endpoint.hpp"
#include "exchange.hpp"
#include "judge.hpp"
#include "memory_charge.hpp"
#include "prices.hpp"
#include "sample.hpp"

namespace sluice {

// One send of a call. Each member is written by one part of the engine.
struct Attempt {
  Exchange exchange;
  Sent sent;
  EndpointUse use;
  // Which of the URLs, for the task, which cannot look at the endpoint.
  std::size_t url = 0;
  TimePoint times_out_at;
  TimePoint ended_at;
  Judgement judgement;
  Credentials::Refusal refusal;
  // What a budget holds for it, until its reply is read.
  Amount reserved;
  // What its reply takes beyond what was set aside.
  MemoryCharge memory;

  // Keeps the reply's buffers.
  void clear() {
    Reply reply = std::move(exchange.reply);
    std::destroy_at(this);
    std::construct_at(this);
    reply.clear();
    exchange.reply = std::move(reply);
  }

  // For the task, which leaves clear() to the I/O thread, in whose cache the rest lies.
  void free_memory() {
    exchange.reply.free_if_large();
    memory.release();
  }
};

// What a follow-up carries on from the requests before it.
struct Continuation {
  // Each counts for something, so that maxReplyBytes also ends a chain that keeps nothing.
  static std::size_t bytes_for(const std::string& kept) { return std::max<std::size_t>(kept.size(), 1024); }

  std::size_t rows = 0;
  std::vector<std::string> kept;
  std::size_t kept_bytes = 0;
  MemoryCharge memory;
  // Of those requests together.
  unsigned sends = 0;
  Duration latency{};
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

  // It goes to a host that a row or a reply has named.
  [[nodiscard]] bool has_own_host() const { return !request.target.origin.empty(); }

  // For a call that is used again.
  void restart(const CallState& first) { state_ = first; }

  CallSpec spec;
  Request request;
  // Keeps alive what the request's body points into.
  std::shared_ptr<const void> lender;
  // Null unless it is a follow-up.
  std::unique_ptr<Continuation> continuation;
  // The last one.
  Attempt attempt;
  // That of the last failure.
  std::shared_ptr<const Cause> cause;

 private:
  CallState state_;
};

using CallPtr = std::unique_ptr<Call>;

// A call that has waited is no longer in this core's cache, and comes one line at a time unless all are asked for.
template <typename Part>
void prefetch(const Part& part) {
  constexpr std::size_t kLine = 64;
  for (std::size_t at = 0; at < sizeof part + kLine - 1; at += kLine) {
    __builtin_prefetch(reinterpret_cast<const char*>(&part) + std::min(at, sizeof part - 1));
  }
}

// Calls `take` with each, and `look_ahead` with each a little earlier.
template <typename LookAhead, typename Take>
void for_each_call(std::vector<CallPtr>& calls, const LookAhead& look_ahead, const Take& take) {
  constexpr std::size_t kAhead = 4;
  for (std::size_t i = 0; i < calls.size() + kAhead; ++i) {
    if (i < calls.size()) {
      look_ahead(*calls[i]);
    }
    if (i >= kAhead) {
      take(calls[i - kAhead]);
    }
  }
}

}  // namespace sluice
