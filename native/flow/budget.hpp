#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

#include "prices.hpp"

namespace sluice {

// What a request that was answered has cost.
struct Bill {
  Amount reserved;
  // Its output is infinite without a cap.
  Tokens most;
  // Empty where the reply does not say.
  std::optional<Tokens> used;
  // The price of what was used.
  double cost = 0;
  // The most tokens that the texts of the request and the reply can have.
  Tokens by_length;
};

// What one scorer has spent here, and how far the driver lets it go. A request reserves the most that it can cost, and
// its reply refunds the rest. All figures are running totals, so a message that is lost or repeated changes no sum.
class Budget {
 public:
  struct Totals {
    std::int64_t requests = 0;
    Amount amount;
  };

  explicit Budget(const Prices& prices = {}) : prices_(prices) {}

  // Any waiting request may be the next, so the dearest must fit.
  void expect(Tokens most) {
    dearest_ = {std::max(dearest_.input, most.input), std::max(dearest_.output, most.output)};
  }
  void expect_none() { dearest_ = {}; }

  [[nodiscard]] bool admits() const {
    const Amount next = spent_.amount + next_reserve();
    return spent_.requests < ceiling_.requests && next.tokens <= ceiling_.amount.tokens &&
           next.cost <= ceiling_.amount.cost;
  }

  [[nodiscard]] Amount next_reserve() const { return reserve_for(dearest_); }

  // What must be left for the next request, if no other is in flight. Without a cap, no amount would be sure.
  [[nodiscard]] Amount least_left() const {
    return std::isinf(dearest_.output) ? Amount{}
                                       : most_for({dearest_.input, std::max(dearest_.output, longest_answer_)});
  }

  // Gives what it has reserved.
  Amount spend(Tokens most) {
    const Amount reserved = reserve_for(most);
    spent_ = {spent_.requests + 1, spent_.amount + reserved};
    return reserved;
  }

  void refund(Totals part) { spent_ = {spent_.requests - part.requests, spent_.amount - part.amount}; }

  // A server that ever counts tokens may bill some that no text shows, so its silent replies cost the most they can.
  void settle(const Bill& bill) {
    const Amount known = bill.used ? Amount{bill.used->total(), bill.cost} : most_for(bill.by_length);
    spent_.amount = spent_.amount + (known - bill.reserved);
    if (bill.used) {
      longest_answer_ = std::max(longest_answer_, bill.used->output);
      has_counted_ = true;
    } else {
      const Amount unseen = (std::isinf(bill.most.output) ? bill.reserved : most_for(bill.most)) - known;
      in_doubt_ = in_doubt_ + Amount{std::max(unseen.tokens, 0.0), std::max(unseen.cost, 0.0)};
    }
    if (has_counted_) {
      spent_.amount = spent_.amount + std::exchange(in_doubt_, {});
    }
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

  [[nodiscard]] Amount most_for(Tokens tokens) const { return {tokens.total(), prices_.most_for(tokens)}; }

  // Some servers ignore the cap, or bill reasoning on top of it, so it is trusted only once a reply has kept to it.
  [[nodiscard]] Amount reserve_for(Tokens most) const {
    const double cap = std::isinf(most.output) ? 0 : most.output;
    const bool is_bounded = most.output == 0 || (has_reply_ && longest_answer_ <= cap && cap > 0);
    return most_for({most.input, is_bounded ? cap : std::max({kUnknownAnswer, longest_answer_, cap})});
  }

  Prices prices_;
  Totals spent_;
  Totals ceiling_;
  Tokens dearest_;
  double longest_answer_ = 0;
  Amount in_doubt_;
  bool has_reply_ = false;
  // A reply has counted tokens.
  bool has_counted_ = false;
};

}  // namespace sluice
