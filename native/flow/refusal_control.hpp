#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "allowance.hpp"
#include "pause.hpp"
#include "rate_meter.hpp"

namespace sluice {

// Follows a server's refusals. Scattered ones change nothing. A run of them sets the allowance, and a second run
// straight after it pauses everything. `latency` is the usual one, in seconds.
class RefusalControl {
 public:
  // `sent` requests came before its time.
  explicit RefusalControl(std::uint64_t sent = 0) { runs_.skip({.number = sent}); }

  [[nodiscard]] const Allowance& allowance() const { return allowance_; }
  [[nodiscard]] bool is_shut_out() const { return pause_.is_long(); }

  // When one more may leave, or kNever if one has to end first.
  [[nodiscard]] TimePoint ready_at(std::size_t in_flight) const {
    const bool is_extra = allowance_.seats() > 0 && static_cast<double>(in_flight) >= allowance_.seats();
    return in_flight < allowance_.in_flight()
               ? std::max({pause_.ready_at(), meter_.ready_at(), is_extra ? extra_at_ : kLongAgo})
               : kNever;
  }

  // A quota that allows a burst looks like seats. So a try for one more seat leaves apart from the others, and once
  // that has passed all are spaced out, as far as that idles no seat where latencies have this `spread`.
  void on_send(Sent& sent, double latency, double spread) {
    began_at_ = std::min(began_at_, sent.at);
    sent.total_weight = total_weight_ += sent.weight;
    last_sent_ = sent.number;
    if (const Duration outage = pause_.on_send(sent); outage > Duration{}) {
      allowance_.on_outage_end(to_seconds(outage), sent, began_at_);
    }
    allowance_.on_send(sent);
    seat_turn_ =
        allowance_.seats() > 0 ? latency / (1 + (2 * spread)) / static_cast<double>(allowance_.in_flight()) : 0;
    extra_at_ = allowance_.may_be_quota() ? kLongAgo : sent.at + from_seconds(seat_turn_);
    pace(sent, 1, sent.at);
  }

  void on_answer(const Sent& sent, std::size_t held, TimePoint now) {
    pause_.on_answer(sent, now);
    allowance_.on_answer(sent, held, now);
  }
  void on_smaller_batches() { allowance_.on_smaller_batches(); }

  // True if the server is full. One that `is_explained` says nothing of that.
  bool on_refusal(const Sent& sent, const Ended& ended, bool is_explained, double latency) {
    allowance_.on_refusal(sent);
    // Its replacement may go at once. But a suspect may be too large for what is left of a quota, so others make way.
    suspects_ = ended.is_suspect && allowance_.seats() == 0 ? suspects_ + 1 : 0;
    const double turns = std::min({suspects_, 8.0, std::max(1.0, 4 / (allowance_.turn(sent) + 1e-9))});
    // Nor is there a turn to spare once the server is known to be full, or refusals would go round and round.
    pace(sent, std::max(turns, sent.number <= full_after_ ? 1.0 : 0) - 1, ended.at);
    if (is_explained || (ended.is_suspect && !pause_.is_long())) {
      runs_.skip(sent);
      return false;
    }
    if (pause_.is_on() || sent.number <= full_after_) {
      runs_.skip(sent);
      allowance_.charge(1);
      pause_.on_refusal(sent, ended);
      return false;
    }
    const RefusalRuns::Run run = runs_.on_refusal(sent);
    if (run.refusals > 0) {
      allowance_.on_full(run, sent);
      if (full_after_ > 0 && static_cast<double>(sent.number - full_after_) < 2 * run.refusals) {
        const double turn =
            std::max(latency, to_seconds(RateMeter::kSlack)) / std::min(2 * static_cast<double>(sent.position), 32.0);
        pause_.begin(sent, ended, runs_.proof(), from_seconds(std::max(allowance_.turn(sent), turn)));
      }
      full_after_ = last_sent_;
    }
    return run.refusals > 0;
  }

  // For a request that has failed otherwise, and so has not passed.
  void skip(const Sent& sent) { runs_.skip(sent); }

 private:
  void pace(const Sent& sent, double turns, TimePoint now) {
    const double turn = allowance_.turn(sent) + (allowance_.may_be_quota() ? seat_turn_ : 0);
    meter_.spend(turns * turn, turn > 0 ? 1 : 0, now);
  }

  RefusalRuns runs_;
  Allowance allowance_;
  Pause pause_;
  RateMeter meter_;
  TimePoint began_at_ = kNever;
  double total_weight_ = 0;
  std::uint64_t last_sent_ = 0;
  // Requests up to this one left before the server was last known to be full.
  std::uint64_t full_after_ = 0;
  double seat_turn_ = 0;
  TimePoint extra_at_ = kLongAgo;
  // Refused in a row.
  double suspects_ = 0;
};

}  // namespace sluice
