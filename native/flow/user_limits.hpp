#pragma once

#include <algorithm>
#include <cstddef>
#include <random>
#include <utility>

#include "lease.hpp"
#include "rate_meter.hpp"
#include "sample.hpp"

namespace sluice {

// The limits that a stream's user has set; 0 for none.
struct Limits {
  std::size_t concurrency = 0;
  double requests_per_second = 0;
  double rows_per_second = 0;
  double tokens_per_second = 0;
  bool is_leased = false;

  [[nodiscard]] bool has_rate() const {
    return requests_per_second > 0 || rows_per_second > 0 || tokens_per_second > 0 || is_leased;
  }

  // Both together.
  [[nodiscard]] Limits with(const Limits& other) const {
    const auto least = [](auto one, auto two) { return one > 0 && (two <= 0 || one < two) ? one : two; };
    return {least(concurrency, other.concurrency), least(requests_per_second, other.requests_per_second),
            least(rows_per_second, other.rows_per_second), least(tokens_per_second, other.tokens_per_second),
            is_leased || other.is_leased};
  }
};

// Holds all that a service sends to its users' limits.
class UserLimits {
 public:
  [[nodiscard]] const Limits& limits() const { return limits_; }

  void set_limits(const Limits& limits, TimePoint now) {
    limits_ = limits;
    // What is owed outlasts the gap between two tasks.
    if (limits.tokens_per_second > 0) {
      tokens_.set_rate(limits.tokens_per_second, now);
    }
  }

  // Call lease.take_wait() first.
  void grant(Lease::Share share, double tokens_per_second, Duration term, TimePoint now) {
    lease.grant(share, term, now);
    leased_tokens_.set_rate(tokens_per_second, now);
    leased_tokens_.spend(std::exchange(head_start_, 0), now);
  }

  [[nodiscard]] bool admits(std::size_t slots_taken, TimePoint now) const {
    return (limits_.concurrency == 0 || slots_taken < limits_.concurrency) && now >= paced_until() &&
           (!limits_.is_leased || lease.admits(slots_taken, now));
  }

  [[nodiscard]] TimePoint next_admission(TimePoint now) const {
    return std::min(paced_until() > now ? paced_until() : kNever, lease.next_admission(now));
  }

  // Tokens are paid for afterwards, so each executor first waits for a random part of its first request's. Otherwise
  // all would send at once, again and again.
  void on_queued(Tokens cost, TimePoint now) {
    if (limits_.is_leased && cost.total() > 0 && !std::exchange(has_waited_, true)) {
      std::minstd_rand random(static_cast<std::uint32_t>(now.time_since_epoch().count()));
      random.discard(2);
      const double tokens = std::uniform_real_distribution(0.0, cost.total())(random);
      leased_tokens_.per_second > 0 ? leased_tokens_.spend(tokens, now) : void(head_start_ = tokens);
    }
  }

  // Only after admits().
  void spend(const Sent& sent) {
    requests_.spend(1, limits_.requests_per_second, sent.at);
    rows_.spend(static_cast<double>(sent.rows), limits_.rows_per_second, sent.at);
    spend_tokens(sent.cost.total(), sent.at);
    if (limits_.is_leased) {
      lease.spend(sent.at);
    }
  }

  // Negative to give some back.
  void spend_tokens(double tokens, TimePoint now) {
    if (limits_.tokens_per_second > 0) {
      tokens_.spend(tokens, now);
    }
    if (limits_.is_leased) {
      leased_tokens_.spend(tokens, now);
    }
  }

  Lease lease;

 private:
  struct TokenRate {
    // A minute's last request may be a long one, and its estimate may be low.
    static constexpr double kShareUsed = 0.97;

    void set_rate(double limit, TimePoint now) {
      meter.change_rate(std::exchange(per_second, kShareUsed * limit), kShareUsed * limit, now);
    }
    void spend(double tokens, TimePoint now) { meter.spend(tokens, per_second, now); }

    double per_second = 0;
    RateMeter meter;
  };

  [[nodiscard]] TimePoint paced_until() const {
    return std::max({requests_.ready_at(), rows_.ready_at(),
                     limits_.tokens_per_second > 0 ? tokens_.meter.ready_at() : kLongAgo,
                     limits_.is_leased ? leased_tokens_.meter.ready_at() : kLongAgo});
  }

  Limits limits_;
  RateMeter requests_;
  RateMeter rows_;
  TokenRate tokens_;
  TokenRate leased_tokens_;
  // Owed from before there was a rate.
  double head_start_ = 0;
  bool has_waited_ = false;
};

}  // namespace sluice
