#pragma once

#include <algorithm>
#include <cstdint>

namespace sluice {

// What an endpoint did with other requests, from one failed attempt until the next. Only those count that had never
// failed before, since the others may hold bad rows.
struct Witnesses {
  std::uint64_t passed = 0;
  std::uint64_t failed = 0;
  // One that was sent after the failure has passed, so the failure was not the start of an outage.
  bool served_since = false;
};

// How unlikely it is that a request has only been unlucky. Each chance is a bound that holds for a server which fails
// at random, at any rate, even a rate that changes from one attempt to the next.
struct Suspicion {
  // The failures after which the endpoint served others.
  unsigned strikes = 0;
  // That this request was always among those that failed.
  double chance = 1;
  // That lately it was the only one.
  double chance_alone = 1;

  void add(const Witnesses& others) {
    // However many others passed, one failure may be a passing fault.
    constexpr double kLeastShare = 1.0 / 16;
    const auto failures = static_cast<double>(others.failed + 1);
    const double share = std::max(kLeastShare, failures / (failures + static_cast<double>(others.passed)));
    if (others.failed > 0) {
      chance_alone = 1;
    }
    if (others.served_since) {
      ++strikes;
      chance *= share;
      // At a rate p, one failure and n passes have the chance p(1-p)^n, which is at most 1 / 2(n+1).
      chance_alone *= others.failed == 0 ? share / 2 : 1;
    }
  }
};

}  // namespace sluice
