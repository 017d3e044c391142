#pragma once

#include <atomic>
#include <cstddef>
#include <vector>

#include "reply_memory.hpp"
#include "stream_context.hpp"
#include "transport.hpp"

namespace sluice {

// Both clocks, as they were at the start of a turn of the loop.
struct Moment {
  TimePoint time;
  WallTime wall_time;
};

// A service's calls that are on the network. It signs, counts and times their attempts, and has each end judged.
class InFlight {
 public:
  InFlight(Transport& transport, Memory& memory) : transport_(transport), replies_(memory) {}

  // Any thread may ask.
  [[nodiscard]] std::size_t size() const { return size_.load(std::memory_order_relaxed); }
  // The server is done with all of them, and their replies wait for memory.
  [[nodiscard]] bool is_stalled() const { return !calls_.empty() && replies_.paused() == calls_.size(); }
  [[nodiscard]] TimePoint next_wake(TimePoint now) const;

  void start(CallPtr call, Moment now);
  // Gives the call, with its attempt's judgement.
  CallPtr finish(const Exchange& ended, TimePoint last_success, Moment now);
  [[nodiscard]] const Call& call_of(const Exchange& exchange) const { return *calls_[exchange.tag]; }

  // Gives up the attempts whose time has run out, which are then to be finished.
  std::vector<Exchange*> time_out(TimePoint now);
  std::vector<CallPtr> abort(const Caller& stream, TimePoint now);
  void clear();

  bool admit_reply(const Exchange& exchange, std::size_t bytes, TimePoint now) {
    return replies_.admit(*calls_[exchange.tag], bytes, now);
  }
  void resume_replies(TimePoint now) { replies_.resume(transport_, now); }

 private:
  CallPtr take(const Exchange& exchange);
  void restart_clocks_behind(const Attempt& answered, TimePoint now);

  Transport& transport_;
  ReplyMemory replies_;
  // Each at the place that its exchange's tag gives.
  std::vector<CallPtr> calls_;
  std::atomic<std::size_t> size_ = 0;
  TimePoint first_timeout_at_ = kNever;
};

}  // namespace sluice
