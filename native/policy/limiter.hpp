#pragma once

#include <algorithm>
#include <cstddef>

#include "call_spec.hpp"
#include "lease.hpp"
#include "pacer.hpp"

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
class Limiter {
 public:
  [[nodiscard]] bool admits(std::size_t slots_taken, TimePoint now) const {
    return (limits.concurrency == 0 || slots_taken < limits.concurrency) && now >= paced_until() &&
           (!limits.is_leased || lease.admits(slots_taken, now));
  }

  [[nodiscard]] TimePoint next_admission(TimePoint now) const {
    return std::min(paced_until() > now ? paced_until() : kNever, lease.next_admission(now));
  }

  // Only after admits().
  void spend(const CallSpec& call, TimePoint now) {
    requests_.spend(1, limits.requests_per_second, now);
    rows_.spend(static_cast<double>(call.rows), limits.rows_per_second, now);
    spend_tokens(call.request->cost, now);
    if (limits.is_leased) {
      lease.spend(now);
    }
  }

  // Negative to give some back.
  void spend_tokens(double tokens, TimePoint now) { tokens_.spend(tokens, limits.tokens_per_second, now); }

  Limits limits;
  Lease lease;

 private:
  [[nodiscard]] TimePoint paced_until() const {
    return std::max({requests_.ready_at(), rows_.ready_at(), tokens_.ready_at()});
  }

  Pacer requests_;
  Pacer rows_;
  Pacer tokens_;
};

}  // namespace sluice
