#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

#include "tokens.hpp"

namespace sluice {

// What a request that was answered has cost.
struct Bill {
  double reserved = 0;
  // Infinite without a cap.
  double most = 0;
  // Empty where the reply does not say.
  std::optional<Tokens> used;
  // The most tokens that the texts of the request and the reply can have.
  double by_length = 0;
};

// What one scorer has spent here, and how far the driver lets it go. A request reserves the most that it can cost, and
// its reply refunds the rest. All figures are running totals, so a message that is lost or repeated changes no sum.
class Budget {
 public:
  struct Totals {
    std::int64_t requests = 0;
    double tokens = 0;
  };

  // Any waiting request may be the next, so the dearest must fit.
  void expect(Tokens most) {
    dearest_ = {std::max(dearest_.input, most.input), std::max(dearest_.output, most.output)};
  }
  void expect_none() { dearest_ = {}; }

  [[nodiscard]] bool admits() const {
    return spent_.requests < ceiling_.requests && spent_.tokens + next_reserve() <= ceiling_.tokens;
  }

  [[nodiscard]] double next_reserve() const { return reserve_for(dearest_); }

  // What must be left for the next request, if no other is in flight. Without a cap, no amount would be sure.
  [[nodiscard]] double least_left() const {
    return std::isinf(dearest_.output) ? 0 : dearest_.input + std::max(dearest_.output, longest_answer_.value_or(0));
  }

  // Gives the tokens that it has reserved.
  double spend(Tokens most) {
    const double reserved = reserve_for(most);
    spent_ = {spent_.requests + 1, spent_.tokens + reserved};
    return reserved;
  }

  void refund(Totals amount) { spent_ = {spent_.requests - amount.requests, spent_.tokens - amount.tokens}; }

  // A server that ever counts tokens may bill some that no text shows, so its silent replies cost the most they can.
  void settle(const Bill& bill) {
    spent_.tokens += (bill.used ? bill.used->total() : bill.by_length) - bill.reserved;
    if (bill.used) {
      longest_answer_ = std::max(longest_answer_.value_or(0), bill.used->output);
    } else {
      in_doubt_ += std::max((std::isinf(bill.most) ? bill.reserved : bill.most) - bill.by_length, 0.0);
    }
    spent_.tokens += longest_answer_ ? std::exchange(in_doubt_, 0) : 0;
    has_reply_ = true;
  }

  // Gives up what is left, so that the driver can lend it to anyone.
  Totals report() {
    ceiling_ = {};
    return spent_;
  }

  void grant(Totals ceiling) { ceiling_ = ceiling; }

 private:
  static constexpr double kUnknownAnswer = 4096;

  // Some servers ignore the cap, or bill reasoning on top of it, so it is trusted only once a reply has kept to it.
  [[nodiscard]] double reserve_for(Tokens most) const {
    const double longest = longest_answer_.value_or(0);
    const double cap = std::isinf(most.output) ? 0 : most.output;
    const bool is_bounded = most.output == 0 || (has_reply_ && longest <= cap && cap > 0);
    return most.input + (is_bounded ? cap : std::max({kUnknownAnswer, longest, cap}));
  }

  Totals spent_;
  Totals ceiling_;
  Tokens dearest_;
  // Empty until a reply has counted tokens.
  std::optional<double> longest_answer_;
  double in_doubt_ = 0;
  bool has_reply_ = false;
};

}  // namespace sluice
